package io.pgtrail.target;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Takes the changes of one source table for one of a target's tables. */
public interface TableSink {
  /** The table of a MAPEXCEPTION. */
  interface Exceptions {
    TableName name();

    Transform transform();

    /** At once. If it fails, the batch stays as it was. */
    void insert(MappedChange row);
  }

  TableMap.Route route();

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

  /** For a truncate of only some of the partitions that go here. */
  ChangeFailure refusePartialTruncate(TrailRecord record, TableDefinition partition);

  /** For the report: how rows get there. */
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
