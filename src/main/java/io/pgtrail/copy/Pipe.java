package io.pgtrail.copy;

import io.pgtrail.apply.CopyRows;
import io.pgtrail.apply.Field;
import io.pgtrail.apply.RowScope;
import io.pgtrail.apply.TablePlan;
import io.pgtrail.change.Column;
import io.pgtrail.change.Row;
import io.pgtrail.change.RowChange;
import io.pgtrail.mapping.Circumstances;
import io.pgtrail.mapping.Transform;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Moves a feeder's rows into a table with its target's columns. Where no mapping intervenes, the
 * bytes pass straight through.
 */
public record Pipe(Feeder feeder, Transform transform, TablePlan plan) {
  /** Their binary form is the same in every version, and cheaper than their text. */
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

  /**
   * The source's column for each that is written; null unless all rows pass and every value is just
   * copied.
   */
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

  /** The source is in the snapshot's transaction. Returns how many rows the table took. */
  public long copy(Lane lane, Snapshot snapshot, Slice slice, String table)
      throws SQLException, IOException {
    CopyRows into = new CopyRows(lane.target().connection());
    List<Column> origins = origins();
    slice.part().lock(lane.source());
    if (origins != null) {
      String options =
          IntStream.range(0, origins.size())
                  .allMatch(
                      i ->
                          BINARY.contains(origins.get(i).type().name())
                              && origins.get(i).type().oid()
                                  == plan.written().get(i).column().type().oid())
              ? " (FORMAT binary)"
              : "";
      into.begin(table, plan.written(), options);
      feeder
          .rows()
          .copyOut(
              lane.source(),
              slice,
              origins.stream().map(Column::name).toList(),
              options,
              into::addEncoded);
    } else {
      Circumstances circumstances = new Circumstances(snapshot.transaction());
      into.begin(table, plan.written(), "");
      feeder
          .rows()
          .read(
              lane.source(),
              slice,
              circumstances,
              change -> {
                RowChange mapped = transform.apply(change, circumstances);
                if (mapped != null) {
                  into.add(mapped.newRow());
                }
              });
    }
    return into.end();
  }

  /** What tells its rows from those of other sources. */
  public RowScope scope(Snapshot snapshot) {
    Circumstances circumstances = new Circumstances(snapshot.transaction());
    Row row = null;
    for (Transform hop : feeder.rows().hops()) {
      row = hop.constants(row, circumstances);
    }
    return RowScope.of(plan, transform.output(), transform.constants(row, circumstances));
  }

  public boolean isRepeatable(Field field) {
    return !transform.output().columns().get(field.index()).is(Column.Trait.UNREPEATABLE);
  }
}
