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
 * @param targets narrows those to some tables of the target
 * @param sources narrows them to those that get the rows of some tables of the source
 */
public record LoadOrder(
    @Nullable TablePattern tables,
    TableRecord.Creating creating,
    Existing existing,
    int workers,
    Predicate<TableName> targets,
    Predicate<TableName> sources) {

  /** What is done with a table that has rows. */
  public enum Existing {
    REFUSE,
    /** This acts as REFUSE, but skips loaded tables even when all of them are loaded. */
    KEEP_LOADED,
    REPLACE,
    /** Only what differs is changed. */
    REPAIR,
    /** The Replicat's own reload acts as REPAIR, but keeps the extra rows of an archive table. */
    RELOAD;

    boolean repairs() {
      return this == REPAIR || this == RELOAD;
    }

    boolean allowsRows() {
      return this == REPLACE || repairs();
    }
  }

  public LoadOrder(
      @Nullable TablePattern tables,
      TableRecord.Creating creating,
      Existing existing,
      int workers) {
    this(tables, creating, existing, workers, target -> true, source -> true);
  }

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
