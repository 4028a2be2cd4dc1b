package io.pgtrail.model;

import static io.pgtrail.model.Code.Severity.ERROR;
import static io.pgtrail.model.Code.Severity.INFO;
import static io.pgtrail.model.Code.Severity.WARNING;

import java.util.Arrays;
import java.util.Optional;

/**
 * Every message that pgtrail gives. Scripts match on these codes: a number never changes and is
 * never used again. Those that begin with OGG- are the ones GoldenGate's users search for.
 */
public enum Code {
  COMMAND_RUN("OGG-00987", INFO, "A command was typed"),
  ABENDING("OGG-01668", ERROR, "The process ends because of the error before this line"),
  SLOT_CREATED("OGG-25355", INFO, "A replication slot was created"),
  PUBLICATION_MISSING(
      "OGG-30584", ERROR, "A publication does not exist, or did not when the changes were made"),

  DEFECT("PGT-01000", ERROR, "A defect of pgtrail"),
  FILE_FAILED("PGT-01001", ERROR, "A file could not be read or written"),
  OUT_OF_MEMORY("PGT-01002", ERROR, "The Java heap is full"),
  FORMAT_TOO_NEW("PGT-01003", ERROR, "Stored data comes from a newer pgtrail"),
  FILE_DAMAGED("PGT-01004", ERROR, "A checkpoint or another file of the home is damaged"),
  DISK_FULL("PGT-01005", ERROR, "A disk is full; running groups wait for room"),
  BAD_COMMAND("PGT-01010", ERROR, "A command is unknown or malformed"),
  BAD_PARAMETER("PGT-01011", ERROR, "A parameter file is missing or has an error"),
  PARAMETER_UNNEEDED(
      "PGT-01012", INFO, "A parameter or option is accepted, and has nothing to do here"),
  NOTHING_EXCLUDED("PGT-01014", WARNING, "A TABLEEXCLUDE or MAPEXCLUDE matches no table"),
  LOCKS_OUT("PGT-01015", WARNING, "A change of WEBPORT would end or move the console"),
  EDITED_MEANWHILE("PGT-01016", ERROR, "A parameter file has changed since it was opened"),
  PARAMETERS_READ("PGT-01013", INFO, "The parameters that a process runs with"),
  GROUP_UNKNOWN("PGT-01020", ERROR, "No such group"),
  GROUP_EXISTS("PGT-01021", ERROR, "The group exists already"),
  GROUP_RUNNING("PGT-01022", ERROR, "Another process runs this group"),
  GROUP_NOT_RUNNING("PGT-01023", ERROR, "The command needs a running group"),
  GROUP_FAILED("PGT-01024", ERROR, "A group did not start, stop or answer"),
  PROCESS_EVENT("PGT-01025", INFO, "A process started, resumed or stopped"),
  LEFT_BEHIND("PGT-01026", WARNING, "A command left something in place"),
  COUNTS("PGT-01027", INFO, "How many changes a group has handled"),
  HOME_OWNER("PGT-01028", WARNING, "The shell runs as root in another user's home"),
  CHECK_FAILED("PGT-01029", ERROR, "CHECK found errors, which stand before this line"),
  CREDENTIALS(
      "PGT-01030", ERROR, "The credential store or an alias is missing, unsafe or unreadable"),
  BAD_ADDRESS("PGT-01031", ERROR, "A database address is malformed"),
  NO_LOGIN("PGT-01032", ERROR, "The command needs a DBLOGIN"),

  UNREACHABLE("PGT-02000", ERROR, "The database cannot be reached"),
  LOGIN_REFUSED("PGT-02001", ERROR, "The server refused the user, the password or the database"),
  TLS_FAILED("PGT-02002", ERROR, "The server's certificate or TLS settings are not acceptable"),
  RIGHT_MISSING("PGT-02003", ERROR, "The role lacks a right; the message has the GRANT"),
  SQL_FAILED("PGT-02004", ERROR, "The server refused a statement"),
  RETRYING("PGT-02005", WARNING, "A passing failure; the process tries again by itself"),
  SERVER_UNFIT(
      "PGT-02006",
      ERROR,
      "The server's version or a setting such as wal_level rules out replication"),
  BLOCKED("PGT-02007", ERROR, "Other sessions held a lock for too long"),
  WAITING("PGT-02008", WARNING, "An operation waits for other sessions"),

  SERVER_RISK("PGT-02009", WARNING, "A setting or the version of a server is a risk"),

  SLOT_LOST("PGT-03000", ERROR, "The replication slot is missing or invalid"),
  SLOT_MOVED("PGT-03001", ERROR, "The replication slot is ahead of the trail"),
  SOURCE_CHANGED(
      "PGT-03002", ERROR, "The source is another system, or its history is not the captured one"),
  REGISTRATION("PGT-03003", ERROR, "The Extract's registration does not allow this"),
  TAKEN_OVER("PGT-03004", ERROR, "An Extract on another host has adopted the slot"),
  SLOT_UNREAD("PGT-03005", WARNING, "A slot of pgtrail has no reader, and keeps WAL"),
  TABLE_UNKNOWN("PGT-03010", ERROR, "A named source table does not exist or cannot be captured"),
  TABLE_NOT_PUBLISHED("PGT-03011", ERROR, "A table named in TABLE is outside the publications"),
  NO_REPLICA_IDENTITY("PGT-03012", ERROR, "A table has no usable replica identity"),
  TABLE_NOT_CAPTURED(
      "PGT-03013", WARNING, "A wildcard matches nothing, or a table that is not captured"),
  TABLE_JOINED("PGT-03014", INFO, "A table joined or left the capture"),
  TABLE_JOINED_LATE(
      "PGT-03015", WARNING, "A table joined the capture with rows that are not in the trail"),
  NOT_REPLICATED(
      "PGT-03016", WARNING, "The source has data that logical replication does not carry"),
  CLAUSES_LOST(
      "PGT-03018",
      ERROR,
      "A rename, ATTACH or DETACH would take a table out from under its mask or filter"),
  WAL_RETAINED("PGT-03017", WARNING, "The slot keeps much WAL on the source"),
  ENCODING("PGT-03019", ERROR, "A value of the source has no form in Unicode"),
  PROTOCOL("PGT-03020", ERROR, "The source sent a message that pgtrail cannot read"),
  ROW_TOO_LARGE("PGT-03021", ERROR, "A row is over the limit for this heap"),

  TRAIL_CORRUPT("PGT-04000", ERROR, "A trail file is damaged before the durable position"),
  TRAIL_FILE_MISSING("PGT-04001", ERROR, "A trail file that is still needed is gone"),
  TRAIL_MISMATCH(
      "PGT-04002", ERROR, "The trail is not the one that the group or its checkpoint knows"),
  TRAIL_IN_USE("PGT-04003", ERROR, "The trail has another writer, or files of an earlier one"),
  TRAIL_RECOVERED("PGT-04004", INFO, "An unfinished tail was cut from the trail"),

  TRAIL_PURGED("PGT-04005", INFO, "Trail files that every reader has finished were removed"),
  BAD_POSITION("PGT-04006", ERROR, "A group cannot be sent to that place"),
  REPOSITIONED(
      "PGT-04007",
      WARNING,
      "A group passes changes over, or reads them again, because it was told to"),
  MASTER_KEY("PGT-04008", ERROR, "The master key of an encrypted trail is missing or damaged"),
  CHECKPOINT_TABLE("PGT-05000", ERROR, "The checkpoint table or the group's row in it is missing"),
  CHECKPOINT_MOVED("PGT-05001", ERROR, "Another process moved this group's checkpoint"),
  TARGET_TABLE_MISSING("PGT-05010", ERROR, "A target table does not exist"),
  TARGET_COLUMN_MISSING("PGT-05011", ERROR, "A target column does not exist"),
  TARGET_COLUMN_NARROWER("PGT-05012", ERROR, "A target column would round or cut values"),
  TABLE_MAPPED("PGT-05013", INFO, "How a source table is mapped, or that no MAP takes it"),
  ROW_MISSING("PGT-05020", ERROR, "The row to update or delete is not on the target"),
  ROW_DUPLICATE("PGT-05021", ERROR, "The row is on the target already, or more than once"),
  ROW_REFUSED("PGT-05022", ERROR, "The target refused a change"),
  ROW_INCOMPLETE("PGT-05023", ERROR, "The source did not send the values that a change needs"),
  TRUNCATE_PASSED_OVER(
      "PGT-05030",
      WARNING,
      "A TRUNCATE was passed over for a table that keeps deleted rows, or that others feed too"),
  TABLE_NEEDS_LOAD(
      "PGT-05031", WARNING, "Changes to a table are not applied until it has been copied"),
  TABLE_UNPROVEN(
      "PGT-05033",
      WARNING,
      "A table's filters or mapping have changed, so its rows may not fit them"),
  SECOND_FEEDER("PGT-05034", ERROR, "Another Replicat brings the same rows into the same table"),
  TARGET_UNLOGGED(
      "PGT-05035", WARNING, "A target table is unlogged, so a crash of its server empties it"),
  TABLE_STATE("PGT-05036", ERROR, "A table's state does not allow what was asked"),
  NOT_REPLICA_ROLE("PGT-05032", INFO, "Replicat runs without session_replication_role"),
  OLD_VALUE_NEEDED(
      "PGT-05040",
      ERROR,
      "A filter, key or expression needs a column that the replica identity does not carry"),
  EXPRESSION_FAILED(
      "PGT-05041", ERROR, "An expression fails for a row, or a filter raises an error"),
  PASSED_OVER("PGT-05042", WARNING, "A change failed, and a parameter says to go on"),
  CONFLICT(
      "PGT-05043", ERROR, "The target's row is not as the source had it, and no rule settles that"),
  UNTAGGED("PGT-05044", INFO, "Replicat cannot tag its work with a replication origin"),
  ORIGINS_EXCLUDED("PGT-05045", INFO, "Extract leaves out what Replicats have applied"),
  FILTER_TABLE_LATE(
      "PGT-05046", ERROR, "A transaction changes the table of FILTERTABLE after others"),
  BRAKED("PGT-05047", ERROR, "STOPBEFORE has stopped a Replicat before a transaction"),
  NO_UNDO("PGT-05048", ERROR, "A transaction cannot be undone from the trail and the copy"),
  SEQUENCE_SKIPPED("PGT-05050", WARNING, "A sequence's value cannot be read or set"),

  LOAD_EVENT("PGT-07000", INFO, "A step of a load, a comparison or a cutover"),
  TARGET_NOT_EMPTY("PGT-07001", ERROR, "A table that is to be loaded has rows"),
  TASK_RUNNING("PGT-07002", ERROR, "Another LOAD, VERIFY or CUTOVER works on this Replicat"),
  NO_FEED(
      "PGT-07003",
      ERROR,
      "The source's changes do not reach the Replicat as the command needs them to"),
  TABLE_CHANGED(
      "PGT-07004", ERROR, "A source table kept being rewritten or altered while it was read"),
  LEFT_OUT("PGT-07005", WARNING, "An object was not created, or a table not loaded or compared"),
  CREATE_FAILED("PGT-07006", ERROR, "An object could not be created on the target"),
  TABLES_DIFFER("PGT-07010", ERROR, "VERIFY found rows that differ"),
  NOT_ALIGNED(
      "PGT-07011",
      WARNING,
      "Replicat does not run, so a comparison also shows the changes that it has yet to apply"),
  SCHEMAS_DIFFER(
      "PGT-07020", WARNING, "An object of the source is missing or different on the target"),
  FENCED("PGT-07022", WARNING, "The source has been made read-only"),
  UNSAFE("PGT-07021", ERROR, "It is not safe to switch to the target"),
  HOOK_FAILED("PGT-07023", ERROR, "The program that holds and repoints the clients has failed"),
  CUTOVER_UNDONE(
      "PGT-07024",
      WARNING,
      "A cutover was taken back, and the application goes on with the source"),

  DDL_EVENT(
      "PGT-08000",
      INFO,
      "DDL was captured, applied or skipped as the parameters say; or its capture was installed"),
  DDL_NOT_REPLICATED("PGT-08001", WARNING, "DDL, or a part of it, is not replicated"),
  DDL_MISMATCH(
      "PGT-08002", ERROR, "A target table is not as the source had it before a DDL command"),
  DDL_FAILED("PGT-08003", ERROR, "A DDL command cannot be mapped, or the target refuses it"),

  PORT_UNAVAILABLE("PGT-06000", ERROR, "Manager cannot listen on its port"),
  RESTARTING("PGT-06001", WARNING, "Manager starts an abended group again, or has given that up"),
  LAG_INFO("PGT-06002", INFO, "A group's lag is over LAGINFO, or back under LAGCRITICAL"),
  LAG_CRITICAL("PGT-06003", WARNING, "A group's lag is over LAGCRITICAL"),
  MANAGER_SETBACK("PGT-06004", WARNING, "One of Manager's jobs failed, and is tried again"),
  MANAGER_UNREACHABLE("PGT-06010", ERROR, "A pump or CONNECT cannot reach the remote Manager"),
  NOT_PAIRED(
      "PGT-06011", ERROR, "A pump and a Manager are not paired, or an ACCESSRULE keeps them apart"),
  TRAIL_NOT_ALLOWED("PGT-06012", ERROR, "A pump may not write that trail"),
  BAD_FRAME("PGT-06013", ERROR, "The other end of a pump sent something malformed or oversized"),
  PEER_REFUSED("PGT-06014", WARNING, "Manager refused or ended a connection"),
  EVENT_REFUSED(
      "PGT-09000", ERROR, "A change has no form in the format, or its topic does not take it"),
  KAFKA_UNREACHABLE("PGT-09001", ERROR, "Kafka cannot be reached; a running Replicat waits for it"),
  TOPIC_SHARED(
      "PGT-09003", WARNING, "Two tables get one topic, since their names had to be mended"),
  KAFKA_FAILED("PGT-09002", ERROR, "Kafka refused a setting, or gave a transaction up"),
  NOT_LOGGED_IN("PGT-10000", ERROR, "A request has no valid login"),
  NOT_ALLOWED("PGT-10001", ERROR, "The user's role, or being on another host, does not allow it"),
  LOGIN_FAILED("PGT-10002", WARNING, "Somebody gave a wrong user or password");

  /** As GoldenGate's log has them. */
  public enum Severity {
    INFO,
    WARNING,
    ERROR
  }

  private final String id;
  private final Severity severity;
  private final String meaning;

  Code(String id, Severity severity, String meaning) {
    this.id = id;
    this.severity = severity;
    this.meaning = meaning;
  }

  public String id() {
    return id;
  }

  public Severity severity() {
    return severity;
  }

  public String meaning() {
    return meaning;
  }

  /** One that only a newer pgtrail has counts as a failure of its group. */
  public static Code of(String id) {
    return find(id).orElse(GROUP_FAILED);
  }

  public static Optional<Code> find(String id) {
    return Arrays.stream(values()).filter(code -> code.id().equals(id)).findFirst();
  }
}
