package io.pgtrail.tools;

import io.pgtrail.model.Code;

/**
 * What the manual tells a reader to do about each message. The compiler refuses a code that has no
 * entry.
 */
final class Remedies {
  private Remedies() {}

  static String of(Code code) {
    return switch (code) {
      case COMMAND_RUN,
          SLOT_CREATED,
          PARAMETERS_READ,
          PROCESS_EVENT,
          COUNTS,
          TABLE_JOINED,
          TRAIL_PURGED,
          LOAD_EVENT,
          DDL_EVENT ->
          "Nothing. It is a record.";
      case ABENDING -> "Read the error before it, mend that, and `START` the group.";
      case PUBLICATION_MISSING ->
          "Correct `publication_names`, or create the publication. One that is younger than the slot cannot decode older changes, and takes [a new slot](recovery.md#a-lost-slot-or-a-restored-source).";
      case DEFECT ->
          "Report it with the group's report file, which has the details. Starting the group again loses nothing.";
      case FILE_FAILED -> "Check the path that it names, its permissions and the free space.";
      case OUT_OF_MEMORY, ROW_TOO_LARGE ->
          "Give the group a [larger heap](service.md#java-options), and start it again.";
      case FORMAT_TOO_NEW -> "Run the release that wrote the data, or a later one.";
      case FILE_DAMAGED ->
          "Restore the file that it names. If that is a checkpoint, go on as after [a lost host](recovery.md#a-lost-host).";
      case DISK_FULL ->
          "Make room, usually by letting a Replicat catch up and `PURGEOLDEXTRACTS` remove files. The group then goes on by itself.";
      case BAD_COMMAND -> "Correct the command. `HELP` and its name show the syntax.";
      case BAD_PARAMETER ->
          "Correct the line that it names. `CHECK PARAMS name` lists all errors of a file.";
      case PARAMETER_UNNEEDED -> "Nothing. You can remove the parameter.";
      case NOTHING_EXCLUDED ->
          "Correct the name, since the table that you meant is being replicated.";
      case LOCKS_OUT ->
          "Make sure that you can reach the new address, or edit the file on the host.";
      case EDITED_MEANWHILE -> "Open the file again, and repeat your change.";
      case GROUP_UNKNOWN -> "`INFO ALL` lists the groups. Check that you are in the right home.";
      case GROUP_EXISTS -> "Choose another name, or remove the old group or pipeline first.";
      case GROUP_RUNNING -> "`STOP` the group first.";
      case GROUP_NOT_RUNNING -> "`START` the group first.";
      case GROUP_FAILED ->
          "Read the reason in the message or in `VIEW REPORT`. `KILL` ends a group that hangs, and loses nothing.";
      case LEFT_BEHIND ->
          "Remove what it names once you no longer need it. A slot that is left keeps WAL.";
      case HOME_OWNER ->
          "Run the shell as the home's owner, and give back to that user any files that root has made.";
      case CHECK_FAILED -> "Mend those errors, and check again.";
      case CREDENTIALS ->
          "`INFO CREDENTIALSTORE` lists the aliases. Add the missing one, or correct the permissions or the key file that the message names.";
      case BAD_ADDRESS -> "Write it in one of the [accepted forms](operations.md#logins).";
      case NO_LOGIN -> "Run `DBLOGIN USERIDALIAS name` first, in the same shell or script.";
      case UNREACHABLE ->
          "Check the host, the port and that the server is up. A group that has run before keeps trying.";
      case LOGIN_REFUSED ->
          "Check the user, the database and `pg_hba.conf`, or [replace the password](service.md#change-a-password).";
      case TLS_FAILED ->
          "Check `sslmode` and `sslrootcert` in the address, and that the certificate names the host.";
      case RIGHT_MISSING -> "Have an administrator run the statement in the message.";
      case SQL_FAILED -> "Mend what the server's own message names, and try again.";
      case RETRYING ->
          "Nothing, unless it goes on. Then check the server or the network that it names.";
      case SERVER_UNFIT -> "Change the setting that it names, and restart the server.";
      case BLOCKED -> "End the sessions that it names, or try again when they are done.";
      case WAITING -> "Nothing, or end the sessions that it names.";
      case SERVER_RISK ->
          "Decide whether the risk applies to you. The message names the setting or the version that removes it.";
      case SLOT_LOST, SLOT_MOVED ->
          "[Make a new slot, and repair](recovery.md#a-lost-slot-or-a-restored-source). Let nothing else read or drop pgtrail's slots.";
      case SOURCE_CHANGED ->
          "Point the login at the right server. If it is the right one, [make a new slot, and repair](recovery.md#a-lost-slot-or-a-restored-source).";
      case REGISTRATION -> "Run the `REGISTER` or `UNREGISTER` command that the message names.";
      case TAKEN_OVER ->
          "`DELETE` the Extract and its Replicats on this host. That leaves the slot to the other.";
      case SLOT_UNREAD ->
          "Start its Extract, or [adopt the slot](recovery.md#a-lost-host) and use or remove it.";
      case TABLE_UNKNOWN ->
          "Correct the name in `TABLE` or in the command. Names are lower case unless they are in double quotes.";
      case TABLE_NOT_PUBLISHED -> "Add the table to your publication, or take it out of `TABLE`.";
      case NO_REPLICA_IDENTITY -> "Give the table a primary key, or run `ADD TRANDATA` for it.";
      case TABLE_NOT_CAPTURED ->
          "Correct the wildcard, or mend what the message says of the table. `TABLEEXCLUDE` ends the warning.";
      case TABLE_JOINED_LATE, TABLE_NEEDS_LOAD ->
          "Run the `LOAD` or `VERIFY` command that `INFO` names for the Replicat.";
      case NOT_REPLICATED ->
          "Copy that data by other means, or let a [migration](migrating.md) bring it.";
      case WAL_RETAINED ->
          "Start the Extract, or mend what holds it up. If you no longer need it, `DELETE` it.";
      case CLAUSES_LOST ->
          "Give the table a `TABLE` or `MAP` statement under its new name, with the same clauses, and start the group again.";
      case ENCODING ->
          "Correct the value on the source. The old change stays in the WAL, so then [make a new slot, and repair](recovery.md#a-lost-slot-or-a-restored-source).";
      case PROTOCOL ->
          "Check that this release supports the server's version, and otherwise report it.";
      case TRAIL_CORRUPT, TRAIL_FILE_MISSING ->
          "[Restore the file, or begin a new trail](recovery.md#a-damaged-trail). If the trail has never been written, start its writer.";
      case TRAIL_MISMATCH ->
          "Point the group at its own trail. To go on in a new trail of the same source, add the Replicat again with `ADOPT`.";
      case TRAIL_IN_USE ->
          "Choose another name for the trail, or remove its other writer or its old files.";
      case TRAIL_RECOVERED -> "Nothing. The source sends those changes again.";
      case BAD_POSITION -> "Choose a place that the trail still has. `pgtrail logdump` shows them.";
      case REPOSITIONED ->
          "Run `VERIFY` afterwards if you are not sure that the target is complete.";
      case MASTER_KEY ->
          "Put the [wallet](operations.md#encrypted-trails) back, or name it by `WALLETLOCATION`. For a new trail, run `ADD MASTERKEY`.";
      case CHECKPOINT_TABLE ->
          "Run `ADD CHECKPOINTTABLE` on the target. If the Replicat's row was deleted, add the Replicat again and load it.";
      case CHECKPOINT_MOVED ->
          "Look for a second Replicat of the same name, and stop one of them. Nothing was applied twice.";
      case TARGET_TABLE_MISSING ->
          "Run `LOAD` with `CREATETABLES` for the table, or leave it out with `MAPEXCLUDE`.";
      case TARGET_COLUMN_MISSING ->
          "Add the column on the target, or leave it out with `COLSEXCEPT`.";
      case TARGET_COLUMN_NARROWER ->
          "Widen the column on the target, or assign it in `COLMAP` to accept the loss.";
      case TABLE_MAPPED -> "Nothing, unless it is not the mapping that you meant.";
      case ROW_MISSING, ROW_DUPLICATE ->
          "Run `VERIFY name, REPAIR`, and start the Replicat again. Find out who else writes to the target.";
      case ROW_REFUSED ->
          "Mend the constraint, type or trigger on the target that the server names, or add an [error rule](mapping.md#errors).";
      case ROW_INCOMPLETE ->
          "Run `ADD TRANDATA` with `ALLCOLS` for later changes, and `VERIFY` with `REPAIR` to get past this one.";
      case TRUNCATE_PASSED_OVER ->
          "Nothing if the rows are to stay. Otherwise delete them, or put `GETTRUNCATES` before the `MAP`.";
      case NOT_REPLICA_ROLE ->
          "Grant [that right](operations.md#rights) before the target's tables get triggers or foreign keys.";
      case TABLE_UNPROVEN -> "Run `VERIFY name, REPAIR` to fit the existing rows to the new rules.";
      case SECOND_FEEDER ->
          "Give the two different filters, or let [one take the table over](loading.md#one-feeder-for-a-table).";
      case TARGET_UNLOGGED -> "Make the table logged, or load it again after each crash.";
      case TABLE_STATE ->
          "`INFO` shows the table's [state](loading.md#the-state-of-a-table), and the command that it needs.";
      case OLD_VALUE_NEEDED ->
          "Run `ADD TRANDATA` with `ALLCOLS` for the table, or use only columns of its key.";
      case EXPRESSION_FAILED ->
          "Correct the expression, or add an [error rule](mapping.md#errors) for SQLSTATE 22000.";
      case PASSED_OVER ->
          "Look at the change in the discard file or the exception table. `VERIFY` shows whether the table differs.";
      case CONFLICT ->
          "Mend the row on the target, or add a [`RESOLVECONFLICT`](mapping.md#two-way-links) rule.";
      case UNTAGGED ->
          "Nothing, unless an Extract on the target uses `EXCLUDETAG`. Then grant [the right to origins](operations.md#rights), or use `FILTERTABLE`.";
      case ORIGINS_EXCLUDED -> "Nothing. A parameter asks for that.";
      case FILTER_TABLE_LATE ->
          "Have such transactions change that table first, or use `EXCLUDETAG` instead.";
      case BRAKED -> "[Let the transaction through, or undo it](recovery.md#the-brake-and-undo).";
      case NO_UNDO ->
          "Mend the source by hand or from a backup. `pgtrail logdump --detail` shows what the trail has.";
      case SEQUENCE_SKIPPED ->
          "Grant the right that it names, or give the target's sequence the source's start and increment.";
      case PORT_UNAVAILABLE ->
          "Choose a free `PORT` in `conf/mgr.prm`. Each home on a host needs its own.";
      case RESTARTING -> "`INFO` shows why the group has abended.";
      case LAG_INFO, LAG_CRITICAL ->
          "`INFO` shows what the group waits for. If it is only slow, see [the way that changes take](performance.md#the-way-that-changes-take).";
      case MANAGER_SETBACK -> "Mend what it names. `INFO MGR` shows the warning until then.";
      case MANAGER_UNREACHABLE ->
          "Check that the remote Manager runs, and its address and port. A pump keeps trying.";
      case NOT_PAIRED -> "[Pair the two homes](operations.md#pumps), or correct the `ACCESSRULE`.";
      case TRAIL_NOT_ALLOWED ->
          "Choose a trail under `dirdat`, or add `ALLOWOUTPUTDIR` to the receiving home's `GLOBALS`.";
      case BAD_FRAME ->
          "Check that the port is a Manager's, and that the receiving end has the same or a later release.";
      case PEER_REFUSED -> "If the address is one of your pumps, its own report has the remedy.";
      case TARGET_NOT_EMPTY ->
          "Add `REPLACE`, after reading [what that deletes](loading.md#tables-that-have-rows).";
      case TASK_RUNNING -> "Wait for the other command to end.";
      case NO_FEED -> "Start or restart the group that it names, and try again.";
      case TABLE_CHANGED -> "Run the command again when the schema changes have ended.";
      case LEFT_OUT -> "Create or copy what it names yourself, if the target needs it.";
      case CREATE_FAILED ->
          "Mend the cause on the target, such as a missing extension, and run the `LOAD` again.";
      case TABLES_DIFFER -> "Run `VERIFY name, REPAIR`.";
      case NOT_ALIGNED -> "Start the Replicat, and verify again.";
      case SCHEMAS_DIFFER ->
          "Read the SQL that `CUTOVER` has written to `dirrpt`, and run what you need of it on the target.";
      case UNSAFE ->
          "Mend the errors before it, and run `CUTOVER` again. Do not move the application yet.";
      case FENCED -> "Nothing. To write there again, run the SQL in the message.";
      case HOOK_FAILED -> "Mend the hook, whose output is in the message, and run `CUTOVER` again.";
      case CUTOVER_UNDONE -> "Mend the cause, and run `CUTOVER` again.";
      case DDL_NOT_REPLICATED ->
          "Make the same change on the target if it needs it. `VIEW DDL` shows the statement.";
      case DDL_MISMATCH ->
          "Give the target's table the column that the message names, and start the Replicat again.";
      case DDL_FAILED ->
          "Mend the target and start the Replicat again, or pass the command over with [`DDLERROR`](ddl.md#when-it-fails).";
      case EVENT_REFUSED ->
          "Change the format, the mapping or the topic as the message says, or add an [error rule](mapping.md#errors).";
      case KAFKA_UNREACHABLE -> "Check the brokers, `bootstrap.servers` and `security.protocol`.";
      case KAFKA_FAILED -> "Correct the property that it names, and start the Replicat again.";
      case TOPIC_SHARED -> "Give one of the tables another name by the `TARGET` of its `MAP`.";
      case NOT_LOGGED_IN -> "Log in again. `ADD USER` on the Manager's host sets a password.";
      case NOT_ALLOWED -> "Log in as an operator, or do it in a shell on the Manager's host.";
      case LOGIN_FAILED -> "Find out whose address it is, if it goes on.";
    };
  }
}
