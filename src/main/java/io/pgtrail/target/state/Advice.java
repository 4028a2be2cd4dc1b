package io.pgtrail.target.state;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.model.TableName;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/** Words a table's state for the operator: what is wrong, and the commands that mend it. */
public final class Advice {
  private Advice() {}

  /** Null for a table that needs nothing. {@code group} is its Replicat's name. */
  public static @Nullable String about(TableRecord record, GroupName group) {
    TableName table = record.target();
    TableState state = record.state();
    String load = "LOAD REPLICAT " + group + ", TABLE " + table;
    if (state instanceof TableState.Retired retired) {
      return retired(retired, table);
    }
    if (state.needsLoadFor(TableState.Cause.GAP)) {
      return "%s needs a load, and its changes are not applied: %s %s"
          .formatted(table, reason(TableState.Cause.GAP), forGap(group));
    }
    if (state instanceof TableState.NeedsLoad needs) {
      return "%s needs a load, and its changes are not applied: %s Run %s; or, if it has been copied, ALTER REPLICAT %s, TABLE %1$s, LIVE."
          .formatted(table, reason(needs.cause()), load + loadOption(record, needs.cause()), group);
    }
    if (!state.streams()) {
      return "%s is %s, and its changes wait. If its load has been killed, %s resumes it."
          .formatted(table, state.name(), load);
    }
    return record.isUnfinished()
        ? "Not all indexes and constraints of %s have been made. %s makes them."
            .formatted(table, load)
        : null;
  }

  public static String forGap(GroupName group) {
    return "VERIFY REPLICAT " + group + ", REPAIR makes up the difference.";
  }

  private static String retired(TableState.Retired state, TableName table) {
    return state.successor() != null
        ? "%s has taken %s over, and this Replicat never applies to it again."
            .formatted(state.successor(), table)
        : "Since a cutover, the target's changes go back to the source, and this Replicat applies none. DELETE it.";
  }

  public static String reason(TableState.Cause cause) {
    return switch (cause) {
      case NOT_IN_TRAIL -> "its source has rows that are not in the trail.";
      case REWRITTEN ->
          "DDL has made values that are not in the trail. A Replicat that runs loads it by itself.";
      case GAP -> "the trail has a gap.";
      case MISSING -> "the target did not have it when they came.";
      case EMPTIED -> "it is unlogged, and has been emptied, as by a crash of its server.";
      case LOAD_FAILED -> "a load of it did not finish.";
    };
  }

  /** A table that may have rows which no load has been told to replace takes REPLACE. */
  private static String loadOption(TableRecord record, TableState.Cause cause) {
    return switch (cause) {
      case NOT_IN_TRAIL ->
          record.contents() == TableRecord.Contents.FOREIGN ? ", CREATETABLES" : ", REPLACE";
      case EMPTIED, GAP -> ", REPLACE";
      case MISSING -> ", CREATETABLES";
      case REWRITTEN, LOAD_FAILED -> "";
    };
  }

  public static String aboutNewRules(Collection<TableName> tables, GroupName group) {
    return "The filters or the mapping of %s have changed, and the rows that are there have come through the old ones. These tables are UNPROVEN until VERIFY REPLICAT %s finds them equal; with REPAIR it brings their rows into line."
        .formatted(Listing.of(tables), group);
  }
}
