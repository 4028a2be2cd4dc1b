package io.pgtrail.model;

import java.util.Arrays;

/**
 * Every message that pgtrail gives. Scripts match on these codes: a number never changes and is
 * never used again. Those that begin with OGG- are the ones GoldenGate's users search for.
 */
public enum Code {
  COMMAND_RUN("OGG-00987", Severity.INFO, "A command was typed"),
  ABENDING("OGG-01668", Severity.ERROR, "The process ends because of the error before this line"),
  SLOT_CREATED("OGG-25355", Severity.INFO, "A replication slot was created"),
  PUBLICATION_MISSING(
      "OGG-30584",
      Severity.ERROR,
      "A publication does not exist, or did not when the changes were made"),

  DEFECT("PGT-01000", Severity.ERROR, "A defect of pgtrail"),
  FILE_FAILED("PGT-01001", Severity.ERROR, "A file could not be read or written"),
  OUT_OF_MEMORY("PGT-01002", Severity.ERROR, "The Java heap is full"),
  FORMAT_TOO_NEW("PGT-01003", Severity.ERROR, "Stored data comes from a newer pgtrail"),
  FILE_DAMAGED("PGT-01004", Severity.ERROR, "A checkpoint or another file of the home is damaged"),
  DISK_FULL("PGT-01005", Severity.ERROR, "A disk is full; running groups wait for room"),
  BAD_COMMAND("PGT-01010", Severity.ERROR, "A command is unknown or malformed"),
  BAD_PARAMETER("PGT-01011", Severity.ERROR, "A parameter file is missing or has an error"),
  PARAMETER_UNNEEDED(
      "PGT-01012", Severity.INFO, "A parameter or option is accepted, and has nothing to do here"),
  PARAMETERS_READ("PGT-01013", Severity.INFO, "The parameters that a process runs with"),
  GROUP_UNKNOWN("PGT-01020", Severity.ERROR, "No such group"),
  GROUP_EXISTS("PGT-01021", Severity.ERROR, "The group exists already"),
  GROUP_RUNNING("PGT-01022", Severity.ERROR, "Another process runs this group"),
  GROUP_NOT_RUNNING("PGT-01023", Severity.ERROR, "The command needs a running group"),
  GROUP_FAILED("PGT-01024", Severity.ERROR, "A group did not start, stop or answer"),
  PROCESS_EVENT("PGT-01025", Severity.INFO, "A process started, resumed or stopped"),
  LEFT_BEHIND("PGT-01026", Severity.WARNING, "A command left something in place"),
  COUNTS("PGT-01027", Severity.INFO, "How many changes a group has handled"),
  HOME_OWNER("PGT-01028", Severity.WARNING, "The shell runs as root in another user's home"),
  CHECK_FAILED("PGT-01029", Severity.ERROR, "CHECK found errors, which stand before this line"),
  CREDENTIALS(
      "PGT-01030",
      Severity.ERROR,
      "The credential store or an alias is missing, unsafe or unreadable"),
  BAD_ADDRESS("PGT-01031", Severity.ERROR, "A database address is malformed"),
  NO_LOGIN("PGT-01032", Severity.ERROR, "The command needs a DBLOGIN"),

  UNREACHABLE("PGT-02000", Severity.ERROR, "The database cannot be reached"),
  LOGIN_REFUSED(
      "PGT-02001", Severity.ERROR, "The server refused the user, the password or the database"),
  TLS_FAILED(
      "PGT-02002", Severity.ERROR, "The server's certificate or TLS settings are not acceptable"),
  RIGHT_MISSING("PGT-02003", Severity.ERROR, "The role lacks a right; the message has the GRANT"),
  SQL_FAILED("PGT-02004", Severity.ERROR, "The server refused a statement"),
  RETRYING("PGT-02005", Severity.WARNING, "A passing failure; the process tries again by itself"),
  SERVER_UNFIT(
      "PGT-02006",
      Severity.ERROR,
      "The server's version or a setting such as wal_level rules out replication"),
  BLOCKED("PGT-02007", Severity.ERROR, "Other sessions held a lock for too long"),
  WAITING("PGT-02008", Severity.WARNING, "An operation waits for other sessions"),

  SERVER_RISK("PGT-02009", Severity.WARNING, "A setting or the version of a server is a risk"),

  SLOT_LOST("PGT-03000", Severity.ERROR, "The replication slot is missing or invalid"),
  SLOT_MOVED("PGT-03001", Severity.ERROR, "The replication slot is ahead of the trail"),
  SOURCE_CHANGED(
      "PGT-03002",
      Severity.ERROR,
      "The source is another system, or its history is not the captured one"),
  REGISTRATION("PGT-03003", Severity.ERROR, "The Extract's registration does not allow this"),
  TABLE_UNKNOWN(
      "PGT-03010", Severity.ERROR, "A named source table does not exist or cannot be captured"),
  TABLE_NOT_PUBLISHED(
      "PGT-03011", Severity.ERROR, "A table named in TABLE is outside the publications"),
  NO_REPLICA_IDENTITY("PGT-03012", Severity.ERROR, "A table has no usable replica identity"),
  TABLE_NOT_CAPTURED(
      "PGT-03013", Severity.WARNING, "A wildcard matches nothing, or a table that is not captured"),
  TABLE_JOINED("PGT-03014", Severity.INFO, "A table joined or left the capture"),
  TABLE_JOINED_LATE(
      "PGT-03015",
      Severity.WARNING,
      "A table joined the capture with rows that are not in the trail"),
  NOT_REPLICATED(
      "PGT-03016", Severity.WARNING, "The source has data that logical replication does not carry"),
  CLAUSES_LOST(
      "PGT-03018",
      Severity.ERROR,
      "A rename, ATTACH or DETACH would take a table out from under its mask or filter"),
  WAL_RETAINED("PGT-03017", Severity.WARNING, "The slot keeps much WAL on the source"),
  ENCODING("PGT-03019", Severity.ERROR, "A value of the source has no form in Unicode"),
  PROTOCOL("PGT-03020", Severity.ERROR, "The source sent a message that pgtrail cannot read"),
  ROW_TOO_LARGE("PGT-03021", Severity.ERROR, "A row is over the limit for this heap"),

  TRAIL_CORRUPT("PGT-04000", Severity.ERROR, "A trail file is damaged before the durable position"),
  TRAIL_FILE_MISSING("PGT-04001", Severity.ERROR, "A trail file that is still needed is gone"),
  TRAIL_MISMATCH(
      "PGT-04002",
      Severity.ERROR,
      "The trail is not the one that the group or its checkpoint knows"),
  TRAIL_IN_USE(
      "PGT-04003", Severity.ERROR, "The trail has another writer, or files of an earlier one"),
  TRAIL_RECOVERED("PGT-04004", Severity.INFO, "An unfinished tail was cut from the trail"),

  TRAIL_PURGED(
      "PGT-04005", Severity.INFO, "Trail files that every reader has finished were removed"),
  BAD_POSITION("PGT-04006", Severity.ERROR, "A group cannot be sent to that place"),
  REPOSITIONED(
      "PGT-04007",
      Severity.WARNING,
      "A group passes changes over, or reads them again, because it was told to"),
  CHECKPOINT_TABLE(
      "PGT-05000", Severity.ERROR, "The checkpoint table or the group's row in it is missing"),
  CHECKPOINT_MOVED("PGT-05001", Severity.ERROR, "Another process moved this group's checkpoint"),
  TARGET_TABLE_MISSING("PGT-05010", Severity.ERROR, "A target table does not exist"),
  TARGET_COLUMN_MISSING("PGT-05011", Severity.ERROR, "A target column does not exist"),
  TARGET_COLUMN_NARROWER("PGT-05012", Severity.ERROR, "A target column would round or cut values"),
  TABLE_MAPPED("PGT-05013", Severity.INFO, "How a source table is mapped, or that no MAP takes it"),
  ROW_MISSING("PGT-05020", Severity.ERROR, "The row to update or delete is not on the target"),
  ROW_DUPLICATE("PGT-05021", Severity.ERROR, "The row is on the target already, or more than once"),
  ROW_REFUSED("PGT-05022", Severity.ERROR, "The target refused a change"),
  ROW_INCOMPLETE(
      "PGT-05023", Severity.ERROR, "The source did not send the values that a change needs"),
  TRUNCATE_PASSED_OVER(
      "PGT-05030",
      Severity.WARNING,
      "A TRUNCATE was passed over for a table that keeps deleted rows, or that others feed too"),
  TABLE_NEEDS_LOAD(
      "PGT-05031", Severity.WARNING, "Changes to a table are not applied until it has been copied"),
  TABLE_UNPROVEN(
      "PGT-05033",
      Severity.WARNING,
      "A table's filters or mapping have changed, so its rows may not fit them"),
  SECOND_FEEDER(
      "PGT-05034", Severity.ERROR, "Another Replicat brings the same rows into the same table"),
  TARGET_UNLOGGED(
      "PGT-05035",
      Severity.WARNING,
      "A target table is unlogged, so a crash of its server empties it"),
  TABLE_STATE("PGT-05036", Severity.ERROR, "A table's state does not allow what was asked"),
  NOT_REPLICA_ROLE("PGT-05032", Severity.INFO, "Replicat runs without session_replication_role"),
  OLD_VALUE_NEEDED(
      "PGT-05040",
      Severity.ERROR,
      "A filter, key or expression needs a column that the replica identity does not carry"),
  EXPRESSION_FAILED(
      "PGT-05041", Severity.ERROR, "An expression fails for a row, or a filter raises an error"),
  PASSED_OVER("PGT-05042", Severity.WARNING, "A change failed, and a parameter says to go on"),
  CONFLICT(
      "PGT-05043",
      Severity.ERROR,
      "The target's row is not as the source had it, and no rule settles that"),
  UNTAGGED("PGT-05044", Severity.INFO, "Replicat cannot tag its work with a replication origin"),
  ORIGINS_EXCLUDED("PGT-05045", Severity.INFO, "Extract leaves out what Replicats have applied"),
  FILTER_TABLE_LATE(
      "PGT-05046", Severity.ERROR, "A transaction changes the table of FILTERTABLE after others"),
  SEQUENCE_SKIPPED("PGT-05050", Severity.WARNING, "A sequence's value cannot be read or set"),

  LOAD_EVENT("PGT-07000", Severity.INFO, "A step of a load, a comparison or a cutover"),
  TARGET_NOT_EMPTY("PGT-07001", Severity.ERROR, "A table that is to be loaded has rows"),
  TASK_RUNNING(
      "PGT-07002", Severity.ERROR, "Another LOAD, VERIFY or CUTOVER works on this Replicat"),
  NO_FEED(
      "PGT-07003",
      Severity.ERROR,
      "The source's changes do not reach the Replicat as the command needs them to"),
  TABLE_CHANGED(
      "PGT-07004",
      Severity.ERROR,
      "A source table kept being rewritten or altered while it was read"),
  LEFT_OUT(
      "PGT-07005",
      Severity.WARNING,
      "An object was not created, or a table not loaded or compared"),
  CREATE_FAILED("PGT-07006", Severity.ERROR, "An object could not be created on the target"),
  TABLES_DIFFER("PGT-07010", Severity.ERROR, "VERIFY found rows that differ"),
  NOT_ALIGNED(
      "PGT-07011",
      Severity.WARNING,
      "Replicat does not run, so a comparison also shows the changes that it has yet to apply"),
  SCHEMAS_DIFFER(
      "PGT-07020",
      Severity.WARNING,
      "An object of the source is missing or different on the target"),
  FENCED("PGT-07022", Severity.WARNING, "The source has been made read-only"),
  UNSAFE("PGT-07021", Severity.ERROR, "It is not safe to switch to the target"),

  DDL_EVENT(
      "PGT-08000",
      Severity.INFO,
      "DDL was captured, applied or skipped as the parameters say; or its capture was installed"),
  DDL_NOT_REPLICATED("PGT-08001", Severity.WARNING, "DDL, or a part of it, is not replicated"),
  DDL_MISMATCH(
      "PGT-08002",
      Severity.ERROR,
      "A target table is not as the source had it before a DDL command"),
  DDL_FAILED(
      "PGT-08003", Severity.ERROR, "A DDL command cannot be mapped, or the target refuses it"),

  PORT_UNAVAILABLE("PGT-06000", Severity.ERROR, "Manager cannot listen on its port"),
  RESTARTING(
      "PGT-06001", Severity.WARNING, "Manager starts an abended group again, or has given that up"),
  LAG_INFO("PGT-06002", Severity.INFO, "A group's lag is over LAGINFO, or back under LAGCRITICAL"),
  LAG_CRITICAL("PGT-06003", Severity.WARNING, "A group's lag is over LAGCRITICAL"),
  MANAGER_SETBACK(
      "PGT-06004", Severity.WARNING, "One of Manager's jobs failed, and is tried again"),
  MANAGER_UNREACHABLE(
      "PGT-06010", Severity.ERROR, "A pump or CONNECT cannot reach the remote Manager"),
  NOT_PAIRED(
      "PGT-06011",
      Severity.ERROR,
      "A pump and a Manager are not paired, or an ACCESSRULE keeps them apart"),
  TRAIL_NOT_ALLOWED("PGT-06012", Severity.ERROR, "A pump may not write that trail"),
  BAD_FRAME(
      "PGT-06013", Severity.ERROR, "The other end of a pump sent something malformed or oversized"),
  PEER_REFUSED("PGT-06014", Severity.WARNING, "Manager refused or ended a connection"),
  EVENT_REFUSED(
      "PGT-09000",
      Severity.ERROR,
      "A change has no form in the format, or its topic does not take it"),
  KAFKA_UNREACHABLE(
      "PGT-09001", Severity.ERROR, "Kafka cannot be reached; a running Replicat waits for it"),
  KAFKA_FAILED("PGT-09002", Severity.ERROR, "Kafka refused a setting, or gave a transaction up"),
  NOT_LOGGED_IN("PGT-10000", Severity.ERROR, "A request has no valid login"),
  NOT_ALLOWED(
      "PGT-10001", Severity.ERROR, "The user's role, or being on another host, does not allow it"),
  LOGIN_FAILED("PGT-10002", Severity.WARNING, "Somebody gave a wrong user or password");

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
    return Arrays.stream(values())
        .filter(code -> code.id().equals(id))
        .findFirst()
        .orElse(GROUP_FAILED);
  }
}
