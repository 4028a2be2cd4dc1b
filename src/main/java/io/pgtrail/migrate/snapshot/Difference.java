package io.pgtrail.migrate.snapshot;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.Sql;
import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.ddl.UnvalidatedChecks;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Finds the rows in which a target table differs from the mapped source. The source's rows are
 * copied to a temporary table on the target, so that both sides are compared as the target stores
 * them, and no row is held in our memory. All of it happens in the target's open transaction.
 */
public final class Difference {

  private static final String PREPARE =
      "DROP TABLE IF EXISTS pg_temp.pgtrail_expected, pg_temp.pgtrail_differences, pg_temp.pgtrail_kept; CREATE TEMP TABLE pgtrail_expected (%s)";

  private static final String FIND =
      """
      CREATE TEMP TABLE pgtrail_differences AS
      SELECT CASE WHEN t.at IS NULL THEN 'missing' WHEN s.at IS NULL THEN 'extra' ELSE 'different' END AS kind,
        coalesce(s.shown, t.shown) AS shown, s.at AS source_row, t.part AS target_part, t.at AS target_row
      FROM (%1$s pg_temp.pgtrail_expected t) s %2$s JOIN (%1$s %3$s t WHERE %4$s) t ON s.id = t.id AND s.copy = t.copy
      WHERE s.content IS DISTINCT FROM t.content;
      ANALYZE pg_temp.pgtrail_differences
      """;

  private static final String SIDE =
      "SELECT t.tableoid AS part, t.ctid AS at, %s AS id, %s AS copy, %s AS content, left(%s, 120) AS shown FROM";

  private static final String SUMMARY =
      """
      SELECT kind, count(*),
        ARRAY(SELECT shown FROM pg_temp.pgtrail_differences WHERE kind = d.kind ORDER BY length(shown), shown LIMIT 20) AS keys
      FROM pg_temp.pgtrail_differences d GROUP BY kind ORDER BY kind DESC
      """;

  private static final String REMOVE =
      """
      CREATE TEMP TABLE pgtrail_kept AS SELECT d.source_row AS pgtrail_row%1$s FROM %2$s t, pg_temp.pgtrail_differences d
      WHERE t.tableoid = d.target_part AND t.ctid = d.target_row AND d.kind = 'different';
      DELETE FROM %2$s t USING pg_temp.pgtrail_differences d WHERE t.tableoid = d.target_part AND t.ctid = d.target_row
      """;

  /** The number of rows that differ in one way, and the keys of the first twenty. */
  public record Rows(String kind, long count, List<String> keys) {}

  private final WorkerSessions worker;
  private final Connection target;
  private final ComparisonGroup group;
  private final TablePlan plan;
  private final List<String> written;

  public Difference(WorkerSessions worker, ComparisonGroup group) {
    this.worker = worker;
    this.target = worker.target().connection();
    this.group = group;
    this.plan = group.first().plan();
    this.written = ComparisonGroup.names(plan.written());
  }

  /** Copies the source's rows that meet each copier's condition, and returns their number. */
  public long fetch(Snapshot snapshot, Function<TableCopier, String> condition)
      throws SQLException, IOException {
    Stream<String> columns =
        plan.written().stream()
            .map(field -> field.name() + " " + field.column().typeWithModifier());
    Sql.execute(target, PREPARE.formatted(columns.collect(joining(", "))));
    long rows = 0;
    for (TableCopier copier : group.copiers()) {
      for (LeafTable part : copier.feeder().rows().parts()) {
        Slice slice = Slice.where(part, condition.apply(copier));
        rows += copier.copy(worker, snapshot, slice, "pg_temp.pgtrail_expected");
      }
    }
    return rows;
  }

  /** Compares the fetched rows with the target's rows {@code t} that meet the condition. */
  public List<Rows> find(String condition) throws SQLException {
    String content = "sha256(textsend(" + text(group.compared()) + "))";
    String id = group.key().isEmpty() ? content : text(group.key());
    String copy =
        plan.lookup() == TablePlan.Lookup.UNIQUE_KEY && !group.key().isEmpty()
            ? "1"
            : "row_number() OVER (PARTITION BY " + id + " ORDER BY " + content + ")";
    String side = SIDE.formatted(id, copy, content, text(group.identifying()));
    String join = group.ownsExtraRows() ? "FULL" : "LEFT";
    String scoped = condition + (group.isAlone() ? "" : " AND " + group.scope().condition());
    worker.target().prime(plan);
    Sql.execute(target, FIND.formatted(side, join, plan.target().only(), scoped));
    return Sql.query(
        target,
        SUMMARY,
        row -> new Rows(row.getString(1), row.getLong(2), Sql.textArray(row, "keys")));
  }

  private static String text(List<Field> fields) {
    return "ROW("
        + fields.stream().map(field -> "t." + field.name()).collect(joining(", "))
        + ")::text COLLATE \"C\"";
  }

  /**
   * Repairs what {@link #find} has found. A differing row is deleted and inserted, since updates
   * could collide in a unique index. It keeps its values in the columns that only the target has.
   */
  public void repair() throws SQLException {
    List<String> own =
        plan.target().columns().values().stream()
            .filter(column -> !column.generated())
            .map(column -> Identifiers.quote(column.name()))
            .filter(name -> !written.contains(name))
            .toList();
    String ownColumns = own.stream().map(name -> ", t." + name).collect(joining());
    plan.searchPath().enter(target);
    Sql.execute(target, REMOVE.formatted(ownColumns, plan.target().only()));
    insert(own, "pg_temp.pgtrail_kept k ON e.ctid = k.pgtrail_row");
    insert(
        List.of(), "pg_temp.pgtrail_differences d ON e.ctid = d.source_row AND d.kind = 'missing'");
    plan.searchPath().leave(target);
  }

  /** Inserts all fetched rows, whatever the target has. */
  public void appendAll() throws SQLException {
    plan.searchPath().enter(target);
    insert(List.of(), "(SELECT) nothing ON true");
    plan.searchPath().leave(target);
  }

  private void insert(List<String> kept, String join) throws SQLException {
    String columns = Stream.concat(written.stream(), kept.stream()).collect(joining(", "));
    String values =
        Stream.concat(written.stream().map("e."::concat), kept.stream().map("k."::concat))
            .collect(joining(", "));
    String into = plan.target().name().sql() + (columns.isEmpty() ? "" : " (" + columns + ")");
    String insert =
        "INSERT INTO %s OVERRIDING SYSTEM VALUE SELECT %s FROM pg_temp.pgtrail_expected e JOIN %s"
            .formatted(into, values, join);
    UnvalidatedChecks.despite(
        target,
        plan.target().name(),
        () -> {
          Sql.execute(target, insert);
          return 0;
        });
  }
}
