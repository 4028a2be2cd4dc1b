package io.pgtrail.target.postgres.batch;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.log.Diagnostics;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.CopyRows;
import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.RightNeeded;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.batch.FastPathResult.Abort;
import io.pgtrail.target.postgres.batch.FastPathResult.Outcome;
import io.pgtrail.target.postgres.row.OrderedPath;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.slf4j.Logger;

/**
 * Applies a run of changes to one table in a few statements: one DELETE, one UPDATE and one COPY
 * for its net effect. Every row count is checked. If it fails, the caller rolls it back, and the
 * ordered path names the row at fault.
 */
public final class FastPath {
  private static final Logger LOG = Diagnostics.logger(FastPath.class);

  /** Up to this many changes, prepared statements beat those that are planned each time. */
  static final int FEW_CHANGES = 2;

  /** COPY takes two round trips of its own, so fewer rows go by a pipelined INSERT. */
  private static final int MIN_COPIED = 500;

  /** Fewer rows gain nothing from being sorted by their keys. */
  private static final int MIN_SORTED = 256;

  /** Holds the row counts from which COPY and sorting are used, and whether latency is high. */
  public record Limits(int minCopied, int minSorted, boolean hasHighLatency) {
    public static Limits of(ApplySession session) {
      return new Limits(
          session.hasHighLatency() ? Integer.MAX_VALUE : MIN_COPIED,
          MIN_SORTED,
          session.hasHighLatency());
    }
  }

  /** Adds what finds these rows to the arrays, and returns the condition for it. */
  @FunctionalInterface
  interface Match {
    String of(ArrayRows arrays, List<Row> rows);
  }

  private final Connection connection;
  private final OrderedPath ordered;
  private final CopyRows copier;
  private final Statements statements;
  private final Limits limits;

  /** {@code ordered} takes the changes that are too few to fold. */
  public FastPath(OrderedPath ordered, Limits limits) {
    this.limits = limits;
    this.connection = ordered.connection();
    this.ordered = ordered;
    this.copier = new CopyRows(connection);
    this.statements = new Statements(connection, limits.hasHighLatency());
  }

  /** Applies the runs without committing. A transient error is thrown, to be retried. */
  public FastPathResult attempt(List<TableChanges> runs) throws SQLException {
    FastPathResult result;
    try (statements) {
      result = applyAll(runs);
    } catch (ChangeFailure failure) {
      result = failedWith(failure.state());
    } catch (RightNeeded needed) {
      result = failedWith(SqlFaults.NO_RIGHT);
    } catch (SQLException e) {
      if (SqlFaults.isTransient(e)) {
        throw e;
      }
      result = failedWith(SqlFaults.state(e));
    }
    if (!result.isApplied()) {
      LOG.debug("The fast path is rolled back: {} ({})", result.outcome(), result.detail());
    }
    return result;
  }

  private static FastPathResult failedWith(String state) {
    return new FastPathResult(Outcome.STATEMENT_FAILED, "SQLSTATE " + state);
  }

  /** Catches an abort here, where it cannot suppress the error of a statement that still runs. */
  private FastPathResult applyAll(List<TableChanges> runs) throws SQLException {
    try {
      for (TableChanges run : runs) {
        apply(run.plan(), run.changes());
      }
      statements.finish();
      return FastPathResult.APPLIED;
    } catch (Abort abort) {
      return abort.result;
    }
  }

  /** Some statements may still be unsent when this returns. */
  private void apply(TablePlan plan, List<MappedChange> changes) throws SQLException, Abort {
    boolean hasKey = plan.lookup() == TablePlan.Lookup.UNIQUE_KEY;
    if (changes.size() <= FEW_CHANGES
        || !(hasKey || plan.isUnindexed())
        || plan.written().isEmpty()) {
      applyUnfolded(plan, changes);
      return;
    }
    List<Row> inserts = leadingInserts(plan, changes, 0);
    if (inserts.size() == changes.size()) {
      insert(plan, inserts);
      return;
    }
    for (int next = 0; next < changes.size(); ) {
      List<MappedChange> rest = changes.subList(next, changes.size());
      next += hasKey ? applyByKey(plan, rest) : applyByCtid(plan, rest);
    }
  }

  /** Returns how many of the changes it has applied, which is at least one. */
  private int applyByKey(TablePlan plan, List<MappedChange> changes) throws SQLException, Abort {
    NetEffect effect = new NetEffect(plan, changes);
    if (effect.folded <= FEW_CHANGES) {
      applyUnfolded(plan, changes.subList(0, effect.folded));
      return effect.folded;
    }
    Match match =
        (arrays, keys) ->
            plan.key().stream()
                .map(field -> plan.matches(field, arrays.values(keys, field.index())))
                .collect(joining(" AND "));
    expect(
        plan,
        "SELECT pg_catalog.count(*) FROM " + plan.target().only() + " t, ",
        match,
        effect.absent,
        0);
    delete(plan, match, sorted(plan, effect.deleted, row -> row));
    List<NetEffect.Net> updated =
        sorted(plan, effect.updated, row -> requireNonNull(row.original()));
    update(plan, match, updated, effect.changesKeys);
    insert(plan, effect.inserted);
    return effect.folded;
  }

  private <T> List<T> sorted(TablePlan plan, List<T> items, Function<T, Row> rowOf) {
    return items.size() < limits.minSorted()
        ? items
        : KeyOrder.sorted(items, rowOf, plan.key().get(0).index());
  }

  private int applyByCtid(TablePlan plan, List<MappedChange> changes) throws SQLException, Abort {
    statements.finish();
    UnindexedEffect effect = new UnindexedEffect(plan, changes, connection);
    delete(plan, UnindexedEffect.BY_CTID, effect.deleted);
    update(plan, UnindexedEffect.BY_CTID, effect.updated, true);
    insert(plan, effect.inserted);
    return effect.folded;
  }

  private void insert(TablePlan plan, List<Row> rows) throws SQLException, Abort {
    if (rows.size() >= limits.minCopied()
        || rows.stream().mapToLong(Row::valueBytes).sum() > statements.maxBytes()) {
      statements.finish();
      if (copier.copy(plan, rows) != rows.size()) {
        throw new Abort(Outcome.WRONG_ROW_COUNT, plan);
      }
    } else if (!rows.isEmpty()) {
      ArrayRows arrays = new ArrayRows();
      String values =
          plan.written().stream()
              .map(field -> field.cast(arrays.values(rows, field.index())))
              .collect(joining(", "));
      String columns = plan.written().stream().map(Field::name).collect(joining(", ", " (", ")"));
      String head = "INSERT INTO " + plan.target().name().sql() + columns;
      String select = " OVERRIDING SYSTEM VALUE SELECT " + values + " FROM " + arrays.relation();
      statements.add(plan, head + select, arrays, rows.size());
    }
  }

  private void delete(TablePlan plan, Match match, List<Row> rows) throws SQLException, Abort {
    expect(plan, "DELETE FROM " + plan.target().only() + " t USING ", match, rows, rows.size());
  }

  /** Applies changes in order, with each run of inserts as one statement. */
  private void applyUnfolded(TablePlan plan, List<MappedChange> changes)
      throws SQLException, Abort {
    for (int next = 0; next < changes.size(); ) {
      List<Row> inserts = leadingInserts(plan, changes, next);
      if (inserts.size() > FEW_CHANGES && !plan.written().isEmpty()) {
        insert(plan, inserts);
        next += inserts.size();
      } else {
        statements.finish();
        for (int end = next + Math.max(1, inserts.size()); next < end; next++) {
          ordered.apply(plan, changes.get(next));
        }
      }
    }
  }

  private static List<Row> leadingInserts(TablePlan plan, List<MappedChange> changes, int start) {
    List<Row> rows = new ArrayList<>();
    for (int next = start; next < changes.size(); next++) {
      RowChange change = changes.get(next).change();
      if (change.kind() != RowChange.Kind.INSERT || !plan.isComplete(change)) {
        break;
      }
      rows.add(change.newRow());
    }
    return rows;
  }

  private void expect(TablePlan plan, String head, Match finder, List<Row> keys, long found)
      throws SQLException, Abort {
    if (!keys.isEmpty()) {
      ArrayRows arrays = new ArrayRows();
      String match = finder.of(arrays, keys);
      statements.add(plan, head + arrays.relation() + " WHERE " + match, arrays, found);
    }
  }

  /** Updates by one statement, so that no update finds a row whose key another has just changed. */
  private void update(
      TablePlan plan, Match finder, List<NetEffect.Net> updated, boolean changesKeys)
      throws SQLException, Abort {
    if (updated.isEmpty()) {
      return;
    }
    List<Row> originals = updated.stream().map(row -> requireNonNull(row.original())).toList();
    List<Row> rows = updated.stream().map(NetEffect.Net::values).toList();
    ArrayRows arrays = new ArrayRows();
    StringBuilder match = new StringBuilder(finder.of(arrays, originals));
    List<String> assignments = new ArrayList<>();
    List<Row> incomplete = rows.stream().filter(Row::hasUnchanged).toList();
    for (Field field : plan.written()) {
      int unchanged = countUnchanged(incomplete, field.index());
      if (unchanged == rows.size() || (!changesKeys && plan.key().contains(field))) {
        continue;
      }
      String value = arrays.values(rows, field.index());
      if (field.column().alwaysIdentity()) {
        // UPDATE cannot set a GENERATED ALWAYS identity, so the value must match already.
        match.append(" AND ").append(field.equalTo(value));
      } else if (unchanged == 0) {
        assignments.add(field.name() + " = " + field.cast(value));
      } else {
        String kept = arrays.unchanged(rows, field.index()) + " THEN t." + field.name();
        assignments.add(
            field.name() + " = CASE WHEN " + kept + " ELSE " + field.cast(value) + " END");
      }
    }
    String table = plan.target().only();
    String head =
        assignments.isEmpty()
            ? "SELECT pg_catalog.count(*) FROM " + table + " t, "
            : "UPDATE " + table + " t SET " + String.join(", ", assignments) + " FROM ";
    statements.add(plan, head + arrays.relation() + " WHERE " + match, arrays, rows.size());
  }

  private static int countUnchanged(List<Row> rows, int column) {
    int count = 0;
    for (Row row : rows) {
      count += row.isUnchanged(column) ? 1 : 0;
    }
    return count;
  }
}
