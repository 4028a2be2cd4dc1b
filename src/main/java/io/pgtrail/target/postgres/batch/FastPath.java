package io.pgtrail.target.postgres.batch;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.log.Diagnostics;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.batch.ArrayStatements.Finder;
import io.pgtrail.target.postgres.batch.FastPathResult.Abort;
import io.pgtrail.target.postgres.batch.FastPathResult.Outcome;
import io.pgtrail.target.postgres.row.OrderedPath;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.Function;
import org.slf4j.Logger;

/**
 * Applies a run of changes to one table in a few statements: one DELETE, one UPDATE and one COPY
 * for its net effect. The statements of all tables go in one pipeline, and every row count is
 * checked. If it fails, the caller rolls it back, and the ordered path names the row at fault.
 */
public final class FastPath {
  private static final Logger LOG = Diagnostics.logger(FastPath.class);

  /** Up to this many changes, a statement for each is faster than one with arrays. */
  private static final int FEW_CHANGES = 2;

  /** COPY takes two round trips of its own, so fewer rows go by a pipelined INSERT. */
  private static final int MIN_COPIED = 500;

  /**
   * From this many rows on, a statement gains from having them sorted, and from a plan of its own.
   */
  private static final int MIN_LARGE = 256;

  /**
   * Holds the row counts from which COPY is used and a statement counts as large, and whether
   * latency is high.
   */
  public record Limits(int minCopied, int minLarge, boolean hasHighLatency) {
    public static Limits of(ApplySession session) {
      return new Limits(
          session.hasHighLatency() ? Integer.MAX_VALUE : MIN_COPIED,
          MIN_LARGE,
          session.hasHighLatency());
    }
  }

  private final Connection connection;

  private final Statements statements;
  private final Limits limits;

  public FastPath(Connection connection, Limits limits) throws SQLException {
    this.limits = limits;
    this.connection = connection;
    this.statements = new Statements(connection, limits.hasHighLatency());
  }

  /** Applies the runs without committing. A transient error is thrown, to be retried. */
  public FastPathResult attempt(List<TableChanges> runs) throws SQLException {
    add(runs);
    return finish();
  }

  /** Does as {@link #attempt} after a SAVEPOINT command, which goes in the same round trip. */
  FastPathResult attemptAfter(String savepoint, List<TableChanges> runs) throws SQLException {
    statements.addCommand(runs.get(0).plan(), savepoint);
    return attempt(runs);
  }

  /** Does as {@link #attempt} between two queries that must each count 1. */
  FastPathResult attemptBetween(BoundStatement first, List<TableChanges> runs, BoundStatement last)
      throws SQLException {
    statements.addCheck(runs.get(0).plan(), first);
    add(runs);
    statements.addCheck(runs.get(0).plan(), last);
    return finish();
  }

  /** Begins to apply the runs, after any that are under way. Returns the result of them all. */
  Future<FastPathResult> start(List<TableChanges> runs) throws SQLException {
    add(runs);
    return statements.start();
  }

  /** Waits for all that has been started, after which the connection is free. */
  FastPathResult finish() throws SQLException {
    FastPathResult result = statements.finish();
    if (!result.isApplied()) {
      LOG.debug(
          "The fast path is rolled back: {} on {} {}",
          result.outcome(),
          result.table(),
          result.state());
    }
    return result;
  }

  /** Frees the connection for a rollback. */
  void abandon() throws SQLException {
    statements.abandon();
  }

  private void add(List<TableChanges> runs) throws SQLException {
    for (TableChanges run : runs) {
      try {
        apply(run.plan(), run.changes());
      } catch (Abort abort) {
        statements.fail(abort.result);
        return;
      } catch (SQLException e) {
        statements.fail(FastPathResult.failed(e, run.plan()));
        return;
      }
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
    boolean isLarge =
        effect.absent.size() + effect.deleted.size() + effect.updated.size() >= limits.minLarge();
    Finder finder = isLarge ? Finder.KEY : Finder.INDEX;
    if (isLarge) {
      statements.addCommand(plan, ApplySession.CUSTOM_PLANS);
    }
    if (!effect.absent.isEmpty()) {
      statements.add(plan, plan.arrayStatements().count(finder, effect.absent), 0);
    }
    delete(plan, finder, sorted(plan, effect.deleted, row -> row));
    update(
        plan,
        finder,
        sorted(plan, effect.updated, row -> requireNonNull(row.original())),
        effect.changesKeys);
    if (isLarge) {
      statements.addCommand(plan, ApplySession.GENERIC_PLANS);
    }
    insert(plan, effect.inserted);
    return effect.folded;
  }

  private <T> List<T> sorted(TablePlan plan, List<T> items, Function<T, Row> rowOf) {
    return items.size() < limits.minLarge()
        ? items
        : KeyOrder.sorted(items, rowOf, plan.key().get(0).index());
  }

  private int applyByCtid(TablePlan plan, List<MappedChange> changes) throws SQLException, Abort {
    statements.addCommand(plan, ApplySession.CUSTOM_PLANS);
    FastPathResult earlier = statements.finish();
    if (!earlier.isApplied()) {
      throw new Abort(earlier);
    }
    UnindexedEffect effect = new UnindexedEffect(plan, changes, connection);
    delete(plan, Finder.ADDRESS, effect.deleted);
    update(plan, Finder.ADDRESS, effect.updated, true);
    statements.addCommand(plan, ApplySession.GENERIC_PLANS);
    insert(plan, effect.inserted);
    return effect.folded;
  }

  private void insert(TablePlan plan, List<Row> rows) throws SQLException {
    if (rows.size() >= limits.minCopied() || valueBytes(rows) > statements.maxBytes()) {
      statements.copy(plan, rows);
    } else if (!rows.isEmpty()) {
      statements.addInsert(plan, plan.arrayStatements().insert(rows), rows.size());
    }
  }

  private static long valueBytes(List<Row> rows) {
    long total = 0;
    for (Row row : rows) {
      total += row.valueBytes();
    }
    return total;
  }

  private void delete(TablePlan plan, Finder finder, List<Row> keys) {
    if (!keys.isEmpty()) {
      statements.add(plan, plan.arrayStatements().delete(finder, keys), keys.size());
    }
  }

  private void update(
      TablePlan plan, Finder finder, List<NetEffect.Net> rows, boolean changesKeys) {
    if (!rows.isEmpty()) {
      statements.add(plan, plan.arrayStatements().update(finder, rows, changesKeys), rows.size());
    }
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
        for (int end = next + Math.max(1, inserts.size()); next < end; next++) {
          applyOne(plan, changes.get(next).change());
        }
      }
    }
  }

  private void applyOne(TablePlan plan, RowChange change) throws Abort {
    if (!plan.isComplete(change)) {
      throw new Abort(Outcome.INCOMPLETE_CHANGE, plan);
    }
    BoundStatement statement = OrderedPath.statementFor(plan, change);
    if (change.kind() == RowChange.Kind.INSERT) {
      statements.addInsert(plan, statement, 1);
    } else {
      statements.add(plan, statement, 1);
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

  /** Releases the statements of a table that is gone. Nothing may be under way. */
  public void forget(TableName table) {
    statements.forget(table);
  }
}
