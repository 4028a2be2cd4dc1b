package io.pgtrail.migrate.undo;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.pgtrail.config.MapRule;
import io.pgtrail.mapping.Renames;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.migrate.snapshot.CopyText;
import io.pgtrail.model.Column;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Row;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.Planner;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.postgres.parallel.WorkerLedger;
import io.pgtrail.target.state.RecordedSource;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/**
 * Reads the rows that a stopped Replicat's target still has as they were before its next
 * transaction.
 */
final class HeldCopy {
  /** Takes a row, and the place of its key among those that were asked for. */
  @FunctionalInterface
  interface Taker {
    void take(int place, Row row) throws IOException;
  }

  private final ApplySession session;
  private final TableMap map;
  private final StateTable records;
  private final Lsn commit;

  HeldCopy(ApplySession session, TableMap map, Control control, Lsn commit) throws SQLException {
    this.session = session;
    this.map = map;
    this.records = control.records();
    this.commit = commit;
    records.reload();
    WorkerLedger ledger = new WorkerLedger(control.own());
    ledger.read(session.connection());
    if (ledger.isAhead()) {
      throw Undo.refusal("the workers of APPLY_PARALLELISM have applied a part of it already");
    }
  }

  /**
   * Returns the table that has a source table's rows with all their values, or null if none does.
   * With {@code whole}, it must have no others.
   */
  @Nullable TableDescription copyOf(TableDefinition source, boolean whole) throws SQLException {
    for (TableMap.Route route : new Planner(map, session).routes(source, unused -> false)) {
      MapRule rule = route.rule();
      TableDescription table = new Catalog(session.connection()).table(route.target()).orElse(null);
      if (table != null
          && rule.isPlain()
          && rule.rows().keepsColumns()
          && rule.rows().filters().isEmpty()
          && (!whole || route.source().equals(source.name()))
          && source.columns().stream().map(Column::name).allMatch(table.columns()::containsKey)
          && records.states().get(route.target()).isCompleteAt(commit)
          && records
                  .feedersOf(List.of(route.target()))
                  .other(route.target(), List.of(RecordedSource.of(source.oid(), route)))
              == null) {
        return table;
      }
    }
    return null;
  }

  void readAll(TableDefinition source, TableDescription copy, Taker taker)
      throws SQLException, IOException {
    read(source, "0", copy.only() + " t", taker);
  }

  /** Reads the rows that have the keys of these. */
  void read(TableDefinition source, TableDescription copy, List<Row> keys, Taker taker)
      throws SQLException, IOException {
    int[] key =
        IntStream.range(0, source.columns().size())
            .filter(column -> source.columns().get(column).key())
            .toArray();
    String rows =
        IntStream.range(0, keys.size())
            .mapToObj(
                place ->
                    Arrays.stream(key)
                        .mapToObj(column -> UndoScript.literal(keys.get(place), column))
                        .collect(joining(", ", "(" + place + ", ", ")")))
            .collect(joining(", "));
    String match =
        IntStream.range(0, key.length)
            .mapToObj(
                place ->
                    new Field(
                            place,
                            requireNonNull(
                                copy.columns().get(source.columns().get(key[place]).name())),
                            null)
                        .equalTo("wanted.column" + (place + 2)))
            .collect(joining(" AND "));
    read(
        source,
        "wanted.column1",
        "(VALUES " + rows + ") wanted JOIN " + copy.only() + " t ON " + match,
        taker);
  }

  private void read(TableDefinition source, String place, String from, Taker taker)
      throws SQLException, IOException {
    int size = source.columns().size();
    String columns =
        source.columns().stream()
            .map(column -> "t." + Identifiers.quote(column.name()) + ", ")
            .collect(joining());
    CopyOut out =
        session
            .connection()
            .unwrap(PGConnection.class)
            .getCopyAPI()
            .copyOut("COPY (SELECT " + columns + place + " FROM " + from + ") TO STDOUT");
    for (byte[] line = out.readFromCopy(); line != null; line = out.readFromCopy()) {
      Row row = CopyText.parse(line, size + 1);
      taker.take(Integer.parseInt(requireNonNull(row.text(size))), row);
    }
  }

  /** Returns the last value of a source's sequence as the target has it, or null. */
  @Nullable String lastValueOf(DbObject sequence) throws SQLException {
    TableName name = new Renames(map).mapped(sequence.name(), sequence.table());
    return name == null
        ? null
        : Sql.strings(
                session.connection(),
                "SELECT last_value FROM pg_sequences WHERE schemaname = ? AND sequencename = ? AND last_value IS NOT NULL",
                name.schema(),
                name.name())
            .stream()
            .findFirst()
            .orElse(null);
  }
}
