package io.pgtrail.target.postgres.parallel;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.Exclusions;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Origins;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.log.Diagnostics;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.OriginNumber;
import io.pgtrail.target.postgres.batch.FastPath;
import io.pgtrail.target.postgres.batch.TableChanges;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.slf4j.Logger;

/**
 * Applies a batch by several sessions at once, on the fast path. All changes of a row go to one
 * worker, so they keep their order. The workers commit once all have succeeded, and the checkpoint
 * commits last. After a crash in between, the {@link WorkerLedger} names the records that must not
 * be applied again.
 */
public final class ParallelApply implements AutoCloseable {
  private static final Logger LOG = Diagnostics.logger(ParallelApply.class);

  /** A smaller batch gains less from workers than their commits cost. */
  private static final int MIN_CHANGES = 64;

  /** A worker may wait for an idle one's lock, which PostgreSQL does not see as a deadlock. */
  private static final String SETTINGS = "SET lock_timeout = '1s'";

  @FunctionalInterface
  private interface Step {
    boolean run(int worker) throws SQLException;
  }

  private final WorkerLedger ledger;
  private final List<ApplySession> sessions = new ArrayList<>();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Daemons.named("apply-worker"));
  private final List<FastPath> fastPaths = new ArrayList<>();
  private final List<Integer> backendPids = new ArrayList<>();
  private boolean hasUncommittedWork;

  /** Without APPLY_PARALLELISM it opens no session, but still obeys an earlier run's ledger. */
  public ParallelApply(
      Group group, ReplicatParameters parameters, ApplySession main, WorkerLedger ledger)
      throws SQLException {
    this.ledger = ledger;
    int count = parameters.workers();
    String tag =
        main.isTagged()
            ? requireNonNullElse(parameters.tag(), Origins.DEFAULT_TAG)
            : Exclusions.UNTAGGED;
    try {
      for (int worker = 0; count > 1 && worker < count; worker++) {
        String purpose = "replicat " + group.name() + " lane " + (worker + 1);
        OriginNumber origin = OriginNumber.ofApplyWorker(worker);
        ApplySession session = ApplySession.open(main.endpoint(), purpose, group, tag, origin);
        sessions.add(session);
        fastPaths.add(new FastPath(session.connection(), FastPath.Limits.of(session)));
        Sql.execute(session.connection(), SETTINGS);
        backendPids.add(Connections.backendPid(session.connection()));
        session.connection().commit();
      }
    } catch (SQLException | RuntimeException e) {
      close();
      throw e;
    }
  }

  public int[] backendPids() {
    return backendPids.stream().mapToInt(Integer::intValue).toArray();
  }

  public boolean exist() {
    return !sessions.isEmpty();
  }

  /** Applies all changes without committing, or none, and returns false in that case. */
  public boolean apply(List<TableChanges> runs) throws SQLException {
    if (!exist()
        || ledger.isAhead()
        || runs.stream().mapToInt(run -> run.changes().size()).sum() < MIN_CHANGES
        || !runs.stream().allMatch(run -> run.plan().stopsAtErrors())) {
      return false;
    }
    List<List<TableChanges>> shares = ChangePartitioner.over(sessions.size(), runs);
    hasUncommittedWork = true;
    if (!onAll(worker -> shares.get(worker).isEmpty() || applyShare(worker, shares.get(worker)))) {
      rollBack();
    }
    return hasUncommittedWork;
  }

  private boolean applyShare(int worker, List<TableChanges> share) throws SQLException {
    ApplySession session = sessions.get(worker);
    Connection connection = session.connection();
    try {
      ledger.recordShare(connection, worker + 1, share);
      boolean worked = fastPaths.get(worker).attempt(share).isApplied();
      if (worked && !session.isReplica()) {
        // A worker's commit must not fail after another's has gone through.
        Sql.execute(connection, "SET CONSTRAINTS ALL IMMEDIATE");
      }
      return worked;
    } catch (SQLException e) {
      if (connection.isClosed()) {
        throw e;
      }
      LOG.debug("Worker {} is rolled back: SQLSTATE {}", worker + 1, SqlFaults.state(e));
      return false;
    }
  }

  /** Commits the workers. The main session must have locked the checkpoint, and commits after. */
  public void commit(Connection main, Checkpoint next) throws SQLException {
    if (hasUncommittedWork) {
      onAll(
          worker -> {
            // The checkpoint's commit follows in the WAL, so flushing that flushes these.
            sessions.get(worker).commit(next.lsn(), ApplySession.Commit.ASYNCHRONOUS, "");
            return true;
          });
    }
    if (hasUncommittedWork || ledger.isAhead()) {
      ledger.deleteBefore(main, next.position());
    }
    hasUncommittedWork = false;
  }

  public void rollBack() throws SQLException {
    for (ApplySession session : sessions) {
      session.connection().rollback();
    }
    hasUncommittedWork = false;
  }

  private boolean onAll(Step step) throws SQLException {
    List<Future<Boolean>> results =
        IntStream.range(0, sessions.size())
            .mapToObj(worker -> threads.submit(() -> step.run(worker)))
            .toList();
    boolean worked = true;
    for (Future<Boolean> result : results) {
      worked &= Sql.resultOf(result);
    }
    return worked;
  }

  /** Aborts the workers' connections. Any thread may call it. */
  public void discard() {
    sessions.forEach(session -> Connections.discard(session.connection()));
  }

  @Override
  public void close() {
    if (hasUncommittedWork) {
      discard();
    }
    sessions.forEach(ApplySession::close);
    threads.shutdown();
  }

  public void forget(TableName table) {
    fastPaths.forEach(fast -> fast.forget(table));
  }
}
