package io.pgtrail.target.postgres.batch;

import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.TablePlan;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gathers changes table by table, and applies them on the fast path under a savepoint.
 *
 * <p>Without triggers or foreign keys at work, tables do not depend on each other, so only the
 * order within each one matters. What fails is rolled back and tried again in ever smaller parts,
 * down to the ordered path: a few bad rows do not slow the rest of the batch.
 */
public final class PendingChanges {
  private static final int MIN_PART = 16;
  private static final int PARTS = 8;

  private final Connection connection;
  private final OneByOne oneByOne;
  private final FastPath fast;
  private final List<TableChanges> runs = new ArrayList<>();
  private final Map<TableName, TableChanges> latestByTarget = new HashMap<>();

  /** These tables failed last time, so they run apart and do not roll the others back. */
  private final Set<TableName> failedLastTime = new HashSet<>();

  private @Nullable TableChanges latest;

  /** Applies one change on the ordered path, which reports its failure or applies REPERROR. */
  @FunctionalInterface
  public interface OneByOne {
    void apply(TablePlan plan, MappedChange change) throws SQLException;
  }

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

  /** Says what becomes of the savepoint of an attempt that has worked. */
  public enum Savepoint {
    RELEASED,
    /** This saves a round trip when the commit comes next. */
    LEFT_TO_COMMIT
  }

  public void flush(Savepoint savepoint) throws SQLException {
    if (runs.isEmpty()) {
      return;
    }
    List<TableChanges> together = new ArrayList<>();
    List<TableChanges> apart = new ArrayList<>();
    for (TableChanges run : runs) {
      (failedLastTime.contains(run.plan().target().name()) ? apart : together).add(run);
    }
    clear();
    if (together.stream().allMatch(run -> run.changes().size() <= FastPath.FEW_CHANGES)
        || !attempt(together, savepoint)) {
      apart.addAll(together);
    }
    for (TableChanges run : apart) {
      TableName table = run.plan().target().name();
      if (applyInParts(run)) {
        failedLastTime.remove(table);
      } else {
        failedLastTime.add(table);
      }
    }
  }

  public void clear() {
    runs.clear();
    latestByTarget.clear();
    latest = null;
  }

  /** Returns whether it needed no second try. */
  private boolean applyInParts(TableChanges run) throws SQLException {
    List<MappedChange> changes = run.changes();
    if (changes.size() <= MIN_PART) {
      for (MappedChange change : changes) {
        oneByOne.apply(run.plan(), change);
      }
      return true;
    }
    if (attempt(List.of(run), Savepoint.RELEASED)) {
      return true;
    }
    int partSize = (changes.size() + PARTS - 1) / PARTS;
    for (int start = 0; start < changes.size(); start += partSize) {
      applyInParts(
          new TableChanges(
              run.plan(), changes.subList(start, Math.min(changes.size(), start + partSize))));
    }
    return false;
  }

  /** Applies all of these runs on the fast path, or none. */
  private boolean attempt(List<TableChanges> some, Savepoint savepoint) throws SQLException {
    Sql.execute(connection, "SAVEPOINT fast_path");
    boolean worked = fast.attempt(some).isApplied();
    if (!worked) {
      Sql.execute(connection, "ROLLBACK TO fast_path; RELEASE fast_path");
    } else if (savepoint == Savepoint.RELEASED) {
      Sql.execute(connection, "RELEASE fast_path");
    }
    return worked;
  }
}
