package io.pgtrail.target.postgres.batch;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.target.EarlyFlushFailure;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.TablePlan;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Gathers changes table by table, and applies them on the fast path.
 *
 * <p>Without triggers or foreign keys at work, tables do not depend on each other, so only the
 * order within each one matters. A table that fails is set apart for a while, so that it rolls no
 * others back. Its changes are tried in ever smaller parts, down to the ordered path.
 */
public final class PendingChanges {
  private static final int MIN_PART = 16;
  private static final int PARTS = 8;
  private static final Duration APART = Duration.ofMinutes(1);

  /** Applies one change on the ordered path, which reports its failure or applies REPERROR. */
  @FunctionalInterface
  public interface OneByOne {
    void apply(TablePlan plan, MappedChange change) throws SQLException;
  }

  /** Says what becomes of the savepoint of an attempt that has worked. */
  public enum Savepoint {
    RELEASED,
    /** This saves a round trip when the commit comes next. */
    LEFT_TO_COMMIT
  }

  private final Connection connection;
  private final OneByOne oneByOne;
  private final FastPath fast;
  private final List<TableChanges> runs = new ArrayList<>();
  private final Map<TableName, TableChanges> latestByTarget = new HashMap<>();
  private @Nullable TableChanges latest;

  /** The tables that are set apart, and when each has last failed. */
  private final Map<TableName, Long> failedAtNanos = new HashMap<>();

  /** The result of what {@link #startFlush} has begun; null if the connection is free. */
  private @Nullable Future<FastPathResult> started;

  public PendingChanges(FastPath fast, Connection connection, OneByOne oneByOne) {
    this.connection = connection;
    this.oneByOne = oneByOne;
    this.fast = fast;
  }

  public void add(TablePlan plan, MappedChange change) {
    TableChanges run =
        latest != null && latest.plan() == plan ? latest : latestByTarget.get(plan.target().name());
    if (run == null || run.plan() != plan) {
      run = new TableChanges(plan, new ArrayList<>());
      runs.add(run);
      latestByTarget.put(plan.target().name(), run);
    }
    run.changes().add(change);
    latest = run;
  }

  public List<TableChanges> runs() {
    return runs;
  }

  /**
   * Begins to apply the changes without a savepoint, and returns once those of the last call are
   * applied. So the server has work while the caller reads on.
   */
  public void startFlush() throws SQLException {
    List<TableChanges> together = applyThoseApart();
    Future<FastPathResult> earlier = started;
    started = fast.start(together);
    if (earlier != null && !Sql.resultOf(earlier).isApplied()) {
      awaitStarted();
    }
  }

  public boolean isBusy() {
    return started != null;
  }

  /**
   * Frees the connection, and throws {@link EarlyFlushFailure} unless all that was started is
   * applied.
   */
  public void awaitStarted() throws SQLException {
    if (started != null) {
      started = null;
      FastPathResult result = fast.finish();
      if (!result.isApplied()) {
        setApart(result);
        throw new EarlyFlushFailure();
      }
    }
  }

  public void flush(Savepoint savepoint) throws SQLException {
    if (started != null) {
      startFlush();
      awaitStarted();
    } else if (!runs.isEmpty()) {
      applyTogether(applyThoseApart(), savepoint);
    }
  }

  public boolean canFlushBetween() {
    return !runs.isEmpty() && started == null && failedAtNanos.isEmpty();
  }

  /**
   * Applies the changes without a savepoint, in one round trip with two queries that must each
   * count 1. Any failure is an {@link EarlyFlushFailure}.
   */
  public void flushBetween(BoundStatement first, BoundStatement last) throws SQLException {
    if (!fast.attemptBetween(first, applyThoseApart(), last).isApplied()) {
      throw new EarlyFlushFailure();
    }
  }

  public void clear() {
    runs.clear();
    latestByTarget.clear();
    latest = null;
  }

  /** Drops all changes, and frees the connection for a rollback. */
  public void abandon() throws SQLException {
    clear();
    started = null;
    fast.abandon();
  }

  private void setApart(FastPathResult failure) {
    failedAtNanos.put(requireNonNull(failure.table()), System.nanoTime());
  }

  /** Takes all runs out, applies those of the tables that are set apart, and returns the others. */
  private List<TableChanges> applyThoseApart() throws SQLException {
    failedAtNanos.values().removeIf(failedAt -> System.nanoTime() - failedAt > APART.toNanos());
    List<TableChanges> together = new ArrayList<>();
    List<TableChanges> apart = new ArrayList<>();
    for (TableChanges run : runs) {
      (failedAtNanos.containsKey(run.table()) ? apart : together).add(run);
    }
    clear();
    for (TableChanges run : apart) {
      awaitStarted();
      applyAlone(run);
    }
    return together;
  }

  /**
   * After a failure, the runs before it are known to work, so no row is written more than twice.
   */
  private void applyTogether(List<TableChanges> all, Savepoint savepoint) throws SQLException {
    List<TableChanges> left = all;
    while (!left.isEmpty()) {
      TableName failed = attempt(left, savepoint).table();
      if (failed == null) {
        return;
      }
      List<TableChanges> before =
          left.stream().takeWhile(run -> !run.table().equals(failed)).toList();
      applyTogether(before, Savepoint.RELEASED);
      List<TableChanges> after = new ArrayList<>();
      for (TableChanges run : left.subList(before.size(), left.size())) {
        if (run.table().equals(failed)) {
          applyInParts(run);
        } else {
          after.add(run);
        }
      }
      left = after;
    }
  }

  private void applyAlone(TableChanges run) throws SQLException {
    if (!attempt(List.of(run), Savepoint.RELEASED).isApplied()) {
      applyInParts(run);
    }
  }

  private void applyInParts(TableChanges run) throws SQLException {
    List<MappedChange> changes = run.changes();
    if (changes.size() <= MIN_PART) {
      for (MappedChange change : changes) {
        oneByOne.apply(run.plan(), change);
      }
      return;
    }
    int partSize = Math.max(MIN_PART, (changes.size() + PARTS - 1) / PARTS);
    for (int start = 0; start < changes.size(); start += partSize) {
      applyAlone(
          new TableChanges(
              run.plan(), changes.subList(start, Math.min(changes.size(), start + partSize))));
    }
  }

  /** Applies all of these runs on the fast path, or none. */
  private FastPathResult attempt(List<TableChanges> some, Savepoint savepoint) throws SQLException {
    FastPathResult result = fast.attemptAfter("SAVEPOINT fast_path", some);
    if (!result.isApplied()) {
      setApart(result);
      Sql.execute(connection, "ROLLBACK TO fast_path; RELEASE fast_path");
    } else if (savepoint == Savepoint.RELEASED) {
      Sql.execute(connection, "RELEASE fast_path");
    }
    return result;
  }
}
