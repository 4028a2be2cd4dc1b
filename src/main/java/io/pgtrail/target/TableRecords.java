package io.pgtrail.target;

import io.pgtrail.model.TableName;
import io.pgtrail.target.state.Baseline;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableStates;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Keeps the records of a Replicat's tables in its target. Changes commit with the open batch. */
public interface TableRecords {
  /** Returns the states, with the open batch's changes. */
  TableStates states();

  /** {@code change} gets the initial record for a table that has none. */
  void update(Collection<TableName> tables, UnaryOperator<TableRecord> change);

  default void put(Collection<TableRecord> records) {
    records.forEach(record -> update(List.of(record.target()), old -> record));
  }

  void setBaseline(Baseline baseline);

  /** Another source that the target knows to feed this table; null if there is none. */
  default @Nullable String otherFeeder(TableName table, RecordedSource own) {
    return null;
  }

  /** Fails if another Replicat brings the same rows into these tables. */
  default void requireOnlyFeeder(Map<TableName, List<RecordedSource>> added) {}
}
