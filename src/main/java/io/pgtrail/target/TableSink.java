package io.pgtrail.target;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Takes the changes of one source table for one of a target's tables. */
public interface TableSink {
  /**
   * The table of a MAPEXCEPTION. Its writer inserts at once, and a failure leaves the batch intact.
   */
  record Exceptions(TableName name, Transform transform, Consumer<MappedChange> writer) {}

  TableMap.Route route();

  /** Returns the route's target, or the partitioned table through which that is written. */
  default TableName writtenTable() {
    return route().target();
  }

  Transform transform();

  /**
   * The change may be buffered. If the target refuses it, then or later, the sink tells its {@link
   * Rejections}.
   */
  void write(MappedChange change) throws IOException;

  /** Gives the row of an insert's key its values, or inserts it if there is none. */
  default void overwrite(MappedChange insert) throws IOException {
    write(insert);
  }

  /** False if {@link #write} goes to the target at once. */
  default boolean buffers() {
    return true;
  }

  /**
   * Builds the failure for a TRUNCATE of only some of this table's source partitions, or throws it
   * if no REPERROR may pass it over.
   */
  ChangeFailure refusePartialTruncate(TrailRecord record, TableDefinition partition);

  /** Returns the report's lines on how rows reach the table. */
  default List<String> describe() {
    return List.of();
  }

  /**
   * The constants in a row's key that tell this source's rows from those of others; empty if there
   * are none.
   */
  default String scopeOf(RowChange mapped) {
    return "";
  }

  default @Nullable Exceptions exceptions() {
    return null;
  }
}
