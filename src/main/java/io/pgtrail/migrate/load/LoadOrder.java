package io.pgtrail.migrate.load;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.model.TableName;
import io.pgtrail.target.state.TableRecord;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What a load is asked to do.
 *
 * @param tables null for all
 */
public record LoadOrder(
    @Nullable TablePattern tables,
    TableRecord.Creating creating,
    Existing existing,
    int workers,
    Predicate<TableName> targets) {

  /** What is done with a table that has rows. */
  public enum Existing {
    REFUSE,
    /** As REFUSE, but a table that has been loaded is left alone even if all have. */
    KEEP_LOADED,
    REPLACE,
    /** Only what differs is changed. */
    REPAIR,
    /**
     * As REPAIR, for a load that nobody has asked for. It removes no row that the source may have
     * truncated.
     */
    RELOAD;

    boolean mends() {
      return this == REPAIR || this == RELOAD;
    }

    boolean allowsRows() {
      return this == REPLACE || mends();
    }
  }

  public LoadOrder(
      @Nullable TablePattern tables,
      TableRecord.Creating creating,
      Existing existing,
      int workers) {
    this(tables, creating, existing, workers, target -> true);
  }

  /** As they follow the Replicat's name in a LOAD. */
  public String options() {
    return (tables == null ? "" : ", TABLE " + tables)
        + switch (creating) {
          case NOTHING -> "";
          case TABLES -> ", CREATETABLES";
          case ALL -> ", CREATETABLES ALL";
        }
        + (existing == Existing.REPLACE ? ", REPLACE" : "");
  }
}
