package io.pgtrail.target.postgres;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.TableSink;
import io.pgtrail.trail.TrailRecord;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A table of a database, as one source table's changes go into it. */
final class DatabaseTable implements TableSink {
  private final DatabaseSink sink;
  private final RowWriter rows;
  private final TableDefinition source;
  private final Planner.Planned planned;
  private final Planner.@Nullable Planned exceptions;

  DatabaseTable(
      DatabaseSink sink,
      TableDefinition source,
      Planner.Planned planned,
      Planner.@Nullable Planned exceptions) {
    this.sink = sink;
    this.rows = sink.resumed().rows();
    this.source = source;
    this.planned = planned;
    this.exceptions = exceptions;
  }

  static TablePlan planOf(TableSink table) {
    return ((DatabaseTable) table).planned.plan();
  }

  @Override
  public TableMap.Route route() {
    return planned.route();
  }

  @Override
  public TableName writtenTable() {
    return planned.plan().target().name();
  }

  @Override
  public Transform transform() {
    return planned.transform();
  }

  @Override
  public void write(MappedChange change) {
    Fault gap = change.change().kind() == RowChange.Kind.INSERT ? null : planned.plan().gap(source);
    if (gap != null) {
      throw gap;
    }
    if (!rows.buffer(planned.plan(), change)) {
      sink.apply(() -> rows.applyNow(planned.plan(), change));
    }
  }

  @Override
  public boolean buffers() {
    return rows.buffers(planned.plan());
  }

  @Override
  public void overwrite(MappedChange insert) {
    sink.apply(() -> rows.overwrite(planned.plan(), insert));
  }

  @Override
  public ChangeFailure refusePartialTruncate(TrailRecord record, TableDefinition partition) {
    Fault fault =
        new Fault(
            Code.ROW_REFUSED,
            "Partition %s was truncated, and its rows cannot be told from the others in %s."
                .formatted(partition.name(), writtenTable()),
            writtenTable().equals(route().target())
                ? "Map the partitions by their own names. Or delete those rows on the target, and put IGNORETRUNCATES before the MAP."
                : "The servers hash its key differently. Delete those rows on the target, and put IGNORETRUNCATES before the MAP.");
    throw new ChangeFailure(record, fault);
  }

  @Override
  public List<String> describe() {
    return Stream.concat(Stream.ofNullable(exceptions), Stream.of(planned))
        .map(each -> each.describe(source))
        .toList();
  }

  @Override
  public String scopeOf(RowChange mapped) {
    return RowScope.of(planned.plan(), mapped.table(), mapped.oldRow()).text();
  }

  @Override
  public @Nullable Exceptions exceptions() {
    Planner.Planned table = exceptions;
    if (table == null) {
      return null;
    }
    Consumer<MappedChange> writer = row -> sink.apply(() -> rows.insertAlone(table.plan(), row));
    return new Exceptions(table.route().target(), table.transform(), writer);
  }
}
