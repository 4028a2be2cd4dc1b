package io.pgtrail.migrate.snapshot;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.Sql;
import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.TablePlan;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Finds the rows in which a target table is not as the source's are after mapping. The source's
 * rows go into a temporary table there, so that both are compared as the target stores them, and no
 * row is held in our memory. It all happens in the target's open transaction.
 */
public final class Difference {
  private static final int MAX_SHOWN = 20;

  private static final String FIND =
      """
      CREATE TEMP TABLE pgtrail_differences AS
      SELECT CASE WHEN t.at IS NULL THEN 'missing' WHEN s.at IS NULL THEN 'extra' ELSE 'different' END AS kind,
        coalesce(s.shown, t.shown) AS shown, s.at AS source_row, t.part AS target_part, t.at AS target_row
      FROM (%1$s pg_temp.pgtrail_expected t) s %2$s JOIN (%1$s %3$s t WHERE %4$s) t ON s.id = t.id AND s.copy = t.copy
      WHERE s.content IS DISTINCT FROM t.content;
      ANALYZE pg_temp.pgtrail_differences
      """;

  /** How many rows there are of one kind, and the keys of the first. */
  public record Rows(String kind, long count, List<String> keys) {}

  private final WorkerSessions worker;
  private final Connection target;
  private final ComparisonGroup share;
  private final TablePlan plan;

  public Difference(WorkerSessions worker, ComparisonGroup share) {
    this.worker = worker;
    this.target = worker.target().connection();
    this.share = share;
    this.plan = share.first().plan();
  }

  /**
   * Brings the source's rows over, those for which the copier's condition holds. Returns how many.
   */
  public long fetch(Snapshot snapshot, Function<TableCopier, String> condition)
      throws SQLException, IOException {
    Sql.execute(
        target,
        "DROP TABLE IF EXISTS pg_temp.pgtrail_expected, pg_temp.pgtrail_differences, pg_temp.pgtrail_kept; CREATE TEMP TABLE pgtrail_expected ("
            + plan.written().stream()
                .map(field -> field.name() + " " + field.column().typeWithModifier())
                .collect(joining(", "))
            + ")");
    long rows = 0;
    for (TableCopier copier : share.copiers()) {
      for (LeafTable part : copier.feeder().rows().parts()) {
        rows +=
            copier.copy(
                worker,
                snapshot,
                Slice.where(part, condition.apply(copier)),
                "pg_temp.pgtrail_expected");
      }
    }
    return rows;
  }

  /** Against the target's rows for which the condition on {@code t} holds. */
  public List<Rows> find(String condition) throws SQLException {
    String content = "sha256(textsend(" + text(share.compared()) + "))";
    String id = share.key().isEmpty() ? content : text(share.key());
    String copy =
        plan.lookup() == TablePlan.Lookup.UNIQUE_KEY && !share.key().isEmpty()
            ? "1"
            : "row_number() OVER (PARTITION BY " + id + " ORDER BY " + content + ")";
    String side =
        "SELECT t.tableoid AS part, t.ctid AS at, "
            + id
            + " AS id, "
            + copy
            + " AS copy, "
            + content
            + " AS content, left("
            + text(share.key().isEmpty() ? share.compared() : share.key())
            + ", 120) AS shown FROM";
    Sql.execute(
        target,
        FIND.formatted(
            side,
            share.ownsExtraRows() ? "FULL" : "LEFT",
            plan.target().only(),
            condition + (share.isAlone() ? "" : " AND " + share.scope().condition())));
    return Sql.query(
        target,
        "SELECT kind, count(*), ARRAY(SELECT shown FROM pg_temp.pgtrail_differences WHERE kind = d.kind ORDER BY length(shown), shown LIMIT "
            + MAX_SHOWN
            + ") AS keys"
            + " FROM pg_temp.pgtrail_differences d GROUP BY kind ORDER BY kind DESC",
        row -> new Rows(row.getString(1), row.getLong(2), Sql.textArray(row, "keys")));
  }

  private static String text(List<Field> fields) {
    return "ROW("
        + fields.stream().map(field -> "t." + field.name()).collect(joining(", "))
        + ")::text COLLATE \"C\"";
  }

  /**
   * A row that differs is taken out and put back, which no unique index minds. It keeps the values
   * of the target's own columns.
   */
  public void mend() throws SQLException {
    List<String> written = plan.written().stream().map(Field::name).toList();
    List<String> own =
        plan.target().columns().values().stream()
            .filter(column -> !column.generated())
            .map(column -> Identifiers.quote(column.name()))
            .filter(name -> !written.contains(name))
            .toList();
    String itsRow =
        " pg_temp.pgtrail_differences d WHERE t.tableoid = d.target_part AND t.ctid = d.target_row";
    Sql.execute(
        target,
        "CREATE TEMP TABLE pgtrail_kept AS SELECT d.source_row AS pgtrail_row"
            + own.stream().map(name -> ", t." + name).collect(joining())
            + " FROM "
            + plan.target().only()
            + " t,"
            + itsRow
            + " AND d.kind = 'different'; DELETE FROM "
            + plan.target().only()
            + " t USING"
            + itsRow);
    insert(written, own, "pg_temp.pgtrail_kept k ON e.ctid = k.pgtrail_row");
    append("pg_temp.pgtrail_differences d ON e.ctid = d.source_row AND d.kind = 'missing'");
  }

  /** All that was fetched, whatever the target has. */
  public void appendAll() throws SQLException {
    append("(SELECT) nothing ON true");
  }

  private void append(String join) throws SQLException {
    insert(plan.written().stream().map(Field::name).toList(), List.of(), join);
  }

  private void insert(List<String> written, List<String> kept, String join) throws SQLException {
    String columns = Stream.concat(written.stream(), kept.stream()).collect(joining(", "));
    Sql.execute(
        target,
        "INSERT INTO "
            + plan.target().name().sql()
            + (columns.isEmpty() ? "" : " (" + columns + ")")
            + " OVERRIDING SYSTEM VALUE SELECT "
            + Stream.concat(
                    written.stream().map(name -> "e." + name),
                    kept.stream().map(name -> "k." + name))
                .collect(joining(", "))
            + " FROM pg_temp.pgtrail_expected e JOIN "
            + join);
  }
}
