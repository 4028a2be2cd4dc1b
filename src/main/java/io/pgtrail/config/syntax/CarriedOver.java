package io.pgtrail.config.syntax;

import java.util.Locale;

/**
 * GoldenGate's parameters that pgtrail does not implement. Those that only tune its processes are
 * accepted with a note. Any that would change data, scope or security is refused, with advice on
 * how to get its effect.
 */
public final class CarriedOver {
  private CarriedOver() {}

  /** Fails if the next clause of a TABLE or MAP is one that runs code. */
  public static void refuseClause(Words words) {
    if (words.peek().matches("(?i)SQLEXEC|EVENTACTIONS|EXITPARAM|SQLPREDICATE")) {
      throw words.error(
          "pgtrail does not take " + words.peek().toUpperCase(Locale.ROOT) + ".",
          "Choose rows with WHERE. To act on them, use a trigger on the target, enabled by ALTER TABLE ... ENABLE REPLICA TRIGGER.");
    }
  }

  public static <B> Grammar<B> common(Grammar<B> grammar) {
    return grammar
        .harmless("GETENV", "the environment is not listed, as it may hold secrets")
        .harmless(
            "WILDCARDRESOLVE DYNAMICRESOLUTION NODYNAMICRESOLUTION",
            "a wildcard is always resolved when a table is first seen")
        .harmless(
            "CHECKPOINTSECS FLUSHSECS FLUSHCSECS EOFDELAY EOFDELAYCSECS",
            "changes move and are checkpointed as they come")
        .harmless(
            "REPORT REPORTROLLOVER DISCARDROLLOVER STATOPTIONS WARNRATE",
            "reports roll by size, and STATS has the figures at any time")
        .harmless(
            "CACHEMGR BR NUMFILES ALLOCFILES FUNCTIONSTACKSIZE", "memory is bounded without it")
        .harmless("TRACE TRACE2 NOTRACE SYSLOG", "the report and ggserr.log have all messages")
        .harmless("DECRYPTTRAIL", "an encrypted trail is always read with the wallet's keys")
        .harmless(
            "COMPRESSDELETES NOCOMPRESSDELETES COMPRESSUPDATES NOCOMPRESSUPDATES",
            "a change has all new values, and the old ones that the replica identity carries (see ADD TRANDATA ALLCOLS)")
        .refused("CHECKPARAMS", "Run CHECK PARAMS in the shell.")
        .refused(
            "SOURCECHARSET TARGETCHARSET CHARMAP REPLACEBADCHAR",
            "The servers convert text themselves, and stop at a character that they cannot.")
        .refused(
            "SQLEXEC CUSEREXIT",
            "Use a trigger on the target, enabled by ALTER TABLE ... ENABLE REPLICA TRIGGER.")
        .refused(
            "DDLSUBST", "DDL is not replayed from its text. MAP renames schemas and tables in it.")
        .refused("BEGIN", "Position the group with ALTER ... BEGIN.")
        .refused("COLMATCH", "Write a COLMAP in each MAP; a macro can hold it.");
  }

  public static <B> Grammar<B> extract(Grammar<B> grammar) {
    return grammar
        .harmless(
            "LOGALLSUPCOLS NOLOGALLSUPCOLS UPDATERECORDFORMAT GETUPDATEBEFORES IGNOREUPDATEBEFORES",
            "the trail always has the old values that the replica identity carries (see ADD TRANDATA ALLCOLS)")
        .harmless("FETCHOPTIONS DBOPTIONS THREADOPTIONS", "all values come from the WAL")
        .harmless(
            "WARNLONGTRANS",
            "only committed transactions reach Extract, and SEND SHOWTRANS lists the open ones")
        .refused(
            "MAP MAPEXCLUDE",
            "It belongs to Replicat. An Extract selects with TABLE and TABLEEXCLUDE.")
        .refused("RMTTASK", "Run LOAD REPLICAT, or load through files with RMTFILE.")
        .refused("END", "End the group with STOP.")
        .refused("TRAIL", "Write EXTTRAIL, or RMTTRAIL in a pump.");
  }

  public static <B> Grammar<B> replicat(Grammar<B> grammar) {
    return grammar
        .harmless("ASSUMETARGETDEFS SOURCEDEFS", "the trail carries the definitions of its tables")
        .harmless("NOENCRYPTTRAIL", "a Replicat writes no trail")
        .refused(
            "TRAIL EXTTRAIL",
            "Its trail is named when it is added, as in ADD REPLICAT r1, EXTTRAIL dirdat/aa. Remove the line.")
        .harmless("APPLYNOOPUPDATES ALLOWNOOPUPDATES", "every update is applied")
        .harmless("NOALLOWDUPTARGETMAP", "two MAPs never apply one change to the same table twice")
        .harmless(
            "DYNSQL NODYNSQL MAXSQLSTATEMENTS INSERTAPPEND NOINSERTAPPEND BULKLOAD",
            "statements are batched and prepared without it")
        .harmless(
            "MAP_PARALLELISM MIN_APPLY_PARALLELISM MAX_APPLY_PARALLELISM LOOK_AHEAD_TRANSACTIONS CHUNK_SIZE COMMIT_SERIALIZATION",
            "APPLY_PARALLELISM alone says how many sessions apply")
        .harmless(
            "MAXTRANSOPS SPLIT_TRANS_RECS",
            "a transaction of any size is applied whole, in bounded memory")
        .harmless(
            "MAXDISCARDRECS", "the discard file has no limit, and is set aside when it is full")
        .refused(
            "TABLE TABLEEXCLUDE",
            "It belongs to Extract. A Replicat selects with MAP and MAPEXCLUDE.")
        .refused(
            "OVERRIDEDUPS",
            "Write HANDLECOLLISIONS, or RESOLVECONFLICT (INSERTROWEXISTS, (DEFAULT, OVERWRITE)) in the MAP.")
        .refused(
            "ALLOWDUPTARGETMAP",
            "A change goes into a table once. Map it to a second table for a second copy.")
        .refused(
            "ENCRYPTTRAIL",
            "It belongs to the Extract that writes the trail. A Replicat reads an encrypted one without it.")
        .refused("SHOWSYNTAX", "Set log_statement on the target for the Replicat's role.");
  }

  public static <B> Grammar<B> manager(Grammar<B> grammar) {
    return grammar
        .harmless("DYNAMICPORTLIST DYNAMICPORTREASSIGNDELAY", "everything goes over the one port")
        .harmless(
            "USERID USERIDALIAS SOURCEDB TARGETDB SETENV GETENV", "Manager logs in to no database")
        .harmless(
            "STARTUPVALIDATIONDELAY STARTUPVALIDATIONDELAYCSECS BOOTDELAYMINUTES",
            "a start waits until the group works or has failed")
        .harmless(
            "PURGEDDLHISTORY PURGEMARKERHISTORY PURGEOLDTASKS", "there is no such history to purge")
        .harmless(
            "DOWNREPORTMINUTES DOWNREPORTHOURS DOWNCRITICAL UPREPORTMINUTES UPREPORTHOURS SYSLOG",
            "every start, stop and abend is in ggserr.log");
  }

  public static <B> Grammar<B> globals(Grammar<B> grammar) {
    return grammar
        .harmless(
            "HEARTBEATTABLE ENABLE_HEARTBEAT_TABLE DISABLE_HEARTBEAT_TABLE",
            "heartbeats travel in the trail")
        .harmless(
            "MGRSERVNAME ENABLEMONITORING SYSLOG USEIPV4 USEIPV6",
            "it concerns services that pgtrail does not have")
        .harmless("USEANSISQLQUOTES TRAIL_SEQLEN_9D", "it is always so")
        .refused(
            "NOUSEANSISQLQUOTES", "Write strings in single quotes; double quotes are for names.")
        .refused("TRAIL_SEQLEN_6D", "Trail files always have nine digits.");
  }
}
