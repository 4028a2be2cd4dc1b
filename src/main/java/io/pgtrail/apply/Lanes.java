package io.pgtrail.apply;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.home.Group;
import io.pgtrail.params.Exclusions;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Origins;
import io.pgtrail.postgres.Sql;
import io.pgtrail.process.Daemons;
import io.pgtrail.sink.Checkpoint;
import io.pgtrail.trail.TrailRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/**
 * Applies a batch by several sessions at once, on the fast path. All changes of a row go to one
 * lane, so they keep their order. The lanes commit only when all have worked and the checkpoint is
 * still ours, and before it does; what a crash leaves in between, the {@link LaneLedger} has. The
 * group's thread calls it, and waits for the lanes' own.
 */
final class Lanes implements AutoCloseable {
  /** Fewer are not worth more commits. */
  private static final int FEWEST_CHANGES = 64;

  /** Two lanes that wait for each other through us are no deadlock to the server. */
  private static final String SETTINGS = "SET lock_timeout = '1s'";

  @FunctionalInterface
  private interface Step {
    boolean run(int lane, ApplySession session) throws SQLException;
  }

  private final LaneLedger ledger;
  private final List<ApplySession> sessions = new ArrayList<>();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Daemons.named("apply-lane"));
  private final List<Integer> backendPids = new ArrayList<>();
  private boolean areOpen;

  /** Without APPLY_PARALLELISM there are none, and the ledger still counts. */
  Lanes(PostgresSink.Settings settings, int count, ApplySession main, LaneLedger ledger)
      throws SQLException {
    this.ledger = ledger;
    Group group = settings.run().group();
    try {
      for (int lane = 0; count > 1 && lane < count; lane++) {
        ApplySession session =
            ApplySession.open(
                settings.endpoint(),
                "replicat " + group.name() + " lane " + (lane + 1),
                group,
                main.isTagged()
                    ? requireNonNullElse(settings.parameters().tag(), Origins.DEFAULT_TAG)
                    : Exclusions.UNTAGGED,
                Origins.FIRST_APPLY_LANE + lane);
        sessions.add(session);
        Sql.execute(session.connection(), SETTINGS);
        backendPids.add(Connections.backendPid(session.connection()));
        session.connection().commit();
      }
    } catch (SQLException | RuntimeException e) {
      close();
      throw e;
    }
  }

  List<Integer> backendPids() {
    return backendPids;
  }

  boolean exist() {
    return !sessions.isEmpty();
  }

  boolean hasApplied(TrailRecord record) {
    return ledger.has(record);
  }

  /**
   * All of a batch's changes, or none. If it returns false, they are for the group's own session.
   */
  boolean apply(List<Run> runs) throws SQLException {
    if (!exist()
        || ledger.isAhead()
        || runs.stream().mapToInt(run -> run.changes().size()).sum() < FEWEST_CHANGES
        || !runs.stream().allMatch(run -> run.plan().folds())) {
      return false;
    }
    List<List<Run>> shares = Spread.over(sessions.size(), runs);
    areOpen = true;
    if (!onAll(
        (lane, session) -> shares.get(lane).isEmpty() || apply(lane, session, shares.get(lane)))) {
      rollBack();
    }
    return areOpen;
  }

  private boolean apply(int lane, ApplySession session, List<Run> share) throws SQLException {
    Connection connection = session.connection();
    try {
      ledger.enter(connection, lane + 1, share);
      boolean worked =
          new FastPath(connection, new OrderedPath(connection), session.isFar()).attempt(share);
      if (worked && !session.isReplica()) {
        // A lane's commit must not fail after another's has gone through.
        Sql.execute(connection, "SET CONSTRAINTS ALL IMMEDIATE");
      }
      return worked;
    } catch (SQLException e) {
      if (connection.isClosed()) {
        throw e;
      }
      return false;
    }
  }

  /**
   * After the checkpoint has been moved, which shows that it is still ours, and before that
   * commits.
   */
  void commit(Connection main, Checkpoint next) throws SQLException {
    if (areOpen) {
      onAll(
          (lane, session) -> {
            session.commit(next.lsn());
            return true;
          });
    }
    if (areOpen || ledger.isAhead()) {
      ledger.pass(main, next.position());
    }
    areOpen = false;
  }

  void rollBack() throws SQLException {
    for (ApplySession session : sessions) {
      session.connection().rollback();
    }
    areOpen = false;
  }

  private boolean onAll(Step step) throws SQLException {
    List<Future<Boolean>> results =
        IntStream.range(0, sessions.size())
            .mapToObj(lane -> threads.submit(() -> step.run(lane, sessions.get(lane))))
            .toList();
    boolean worked = true;
    for (Future<Boolean> result : results) {
      worked &= Sql.resultOf(result);
    }
    return worked;
  }

  /** From any thread. */
  void discard() {
    sessions.forEach(session -> Connections.discard(session.connection()));
  }

  @Override
  public void close() {
    if (areOpen) {
      discard();
    }
    sessions.forEach(ApplySession::close);
    threads.shutdown();
  }
}
