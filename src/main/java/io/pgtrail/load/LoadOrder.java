package io.pgtrail.load;

import io.pgtrail.change.TableName;
import io.pgtrail.params.TablePattern;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What a load is asked to do.
 *
 * @param tables null for all
 */
public record LoadOrder(
    @Nullable TablePattern tables,
    Creating creating,
    Existing existing,
    int lanes,
    Predicate<TableName> targets) {
  /** What CREATETABLES makes. The states of tables store these names. */
  public enum Creating {
    NOTHING,
    TABLES,
    ALL
  }

  /** What is done with a table that has rows. */
  public enum Existing {
    REFUSE,
    /** As REFUSE, but a table that has been loaded is left alone even if all have. */
    KEEP_LOADED,
    REPLACE,
    /** Only what differs is changed. */
    REPAIR
  }

  public LoadOrder(@Nullable TablePattern tables, Creating creating, Existing existing, int lanes) {
    this(tables, creating, existing, lanes, target -> true);
  }
}
