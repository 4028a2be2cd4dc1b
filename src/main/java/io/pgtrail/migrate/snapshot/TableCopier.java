package io.pgtrail.migrate.snapshot;

import io.pgtrail.mapping.Transform;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.model.Column;
import io.pgtrail.model.ColumnType;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.target.postgres.CopyRows;
import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.RowScope;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.ddl.UnvalidatedChecks;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Moves a source table's rows into a table with its target's columns. Where no mapping intervenes,
 * the bytes pass straight through.
 */
public record TableCopier(SourceMapping feeder, Transform transform, TablePlan plan) {
  /** The binary form of these types is the same in every version, and cheaper than their text. */
  private static final Set<String> BINARY =
      Set.of(
          "boolean",
          "smallint",
          "integer",
          "bigint",
          "real",
          "double precision",
          "numeric",
          "text",
          "character varying",
          "bpchar",
          "bytea",
          "uuid",
          "date",
          "timestamp without time zone",
          "timestamp with time zone",
          "jsonb");

  /** Returns each written column's source, or null if rows are filtered or values computed. */
  public @Nullable List<Column> origins() {
    if (transform.filters() || feeder.rows().hops().stream().anyMatch(Transform::filters)) {
      return null;
    }
    List<Column> origins =
        plan.written().stream()
            .map(field -> feeder.origin(transform, field.index()))
            .filter(Objects::nonNull)
            .toList();
    return origins.size() == plan.written().size() ? origins : null;
  }

  /** Copies a slice and returns the number of rows. The caller has entered the snapshot. */
  public long copy(WorkerSessions worker, Snapshot snapshot, Slice slice, String table)
      throws SQLException, IOException {
    return UnvalidatedChecks.despite(
        worker.target().connection(),
        plan.target().name(),
        () -> stream(worker, snapshot, slice, table));
  }

  private long stream(WorkerSessions worker, Snapshot snapshot, Slice slice, String table)
      throws SQLException, IOException {
    Connection target = worker.target().connection();
    SnapshotReader reader = new SnapshotReader(snapshot, worker.source());
    List<Column> origins = origins();
    // The lock comes first, since its failure would otherwise leave the target's COPY open.
    slice.part().lock(worker.source());
    if (origins != null) {
      boolean isBinary =
          IntStream.range(0, origins.size()).allMatch(i -> isBinaryAlike(origins.get(i).type(), i));
      String options = isBinary ? " (FORMAT binary)" : "";
      CopyRows into = new CopyRows(target, table, plan, options);
      List<String> names = origins.stream().map(Column::name).toList();
      reader.copyOut(feeder.rows(), slice, names, options, into::addEncoded);
      return into.end();
    }
    EvalContext evalContext = new EvalContext(snapshot.transaction());
    CopyRows into = new CopyRows(target, table, plan, "");
    reader.read(
        feeder.rows(),
        slice,
        change -> {
          RowChange mapped = transform.apply(change, evalContext);
          if (mapped != null) {
            into.add(mapped.newRow());
          }
        });
    return into.end();
  }

  private boolean isBinaryAlike(ColumnType type, int column) {
    return BINARY.contains(type.name()) && type.oid() == writtenType(column).oid();
  }

  private ColumnType writtenType(int column) {
    return plan.written().get(column).column().type();
  }

  /** Returns the constants in the key that tell this source's rows from those of others. */
  public RowScope scope(Snapshot snapshot) {
    EvalContext evalContext = new EvalContext(snapshot.transaction());
    Row row = null;
    for (Transform hop : feeder.rows().hops()) {
      row = hop.constants(row, evalContext);
    }
    return RowScope.of(plan, transform.output(), transform.constants(row, evalContext));
  }

  public boolean isRepeatable(Field field) {
    return !transform.output().columns().get(field.index()).is(Column.Trait.UNREPEATABLE);
  }
}
