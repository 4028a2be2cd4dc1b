package io.pgtrail.apply;

import static java.util.Objects.requireNonNull;

import io.pgtrail.change.Lsn;
import io.pgtrail.change.SourceId;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.home.Group;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.ReplicatParameters;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.process.DiscardFile;
import io.pgtrail.process.Every;
import io.pgtrail.process.GroupRun;
import io.pgtrail.schema.Catalog;
import io.pgtrail.sink.ChangeFailure;
import io.pgtrail.sink.Checkpoint;
import io.pgtrail.sink.Sink;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Applies batches to a PostgreSQL database. A batch is one transaction there, which begins by
 * locking its cursor and ends by moving it: a crash on either side leaves all of it or none.
 */
public final class PostgresSink implements Sink {
  private static final Duration DESCRIPTIONS_KEPT = Duration.ofMinutes(1);

  /** What all sessions of a process share. */
  public record Settings(
      Endpoint endpoint,
      ReplicatParameters parameters,
      GroupRun run,
      DiscardFile discards,
      CollisionSwitch collisions) {
    CheckpointTable checkpoints() {
      return new CheckpointTable(requireNonNull(run.group().checkpointTable()));
    }
  }

  /** What exists only once the source is known. */
  private record Feed(
      Cursor cursor, TableStates states, LaneLedger ledger, Lanes lanes, Applier applier) {}

  private final ApplySession session;
  private final Connection connection;
  private final Settings settings;
  private final GroupRun run;
  private final boolean catchesUp;
  private final StallWatch stalls;
  private final Every describeAnew = new Every(DESCRIPTIONS_KEPT);
  private @Nullable Feed feed;
  private boolean batchIsOpen;
  private boolean statesAreStale = true;

  private PostgresSink(ApplySession session, Settings settings, boolean catchesUp)
      throws SQLException {
    this.session = session;
    this.connection = session.connection();
    this.settings = settings;
    this.run = settings.run();
    this.catchesUp = catchesUp;
    settings.checkpoints().require(connection, session.endpoint());
    int backendPid = Connections.backendPid(connection);
    connection.commit();
    if (!catchesUp && !session.isReplica()) {
      run.notices()
          .tell(
              Code.NOT_REPLICA_ROLE,
              session.endpoint().role()
                  + " may not set session_replication_role, so only tables without triggers, rules and foreign keys can be applied to.");
    }
    if (!catchesUp && session.untagged() != null) {
      run.notices()
          .tell(
              Code.UNTAGGED,
              "An Extract on the target can tell this Replicat's work only by FILTERTABLE. "
                  + session.untagged().text());
    }
    stalls = new StallWatch(session, backendPid, run);
  }

  /** The Replicat's own, which serves the LIVE tables. */
  public static PostgresSink open(Settings settings) {
    return open(settings, false);
  }

  /** One that serves the tables that are CATCHING_UP, until they are LIVE. */
  public static PostgresSink openForCatchUp(Settings settings) {
    return open(settings, true);
  }

  private static PostgresSink open(Settings settings, boolean catchesUp) {
    Group group = settings.run().group();
    try {
      ApplySession session =
          ApplySession.open(
              settings.endpoint(),
              (catchesUp ? "load " : "replicat ") + group.name(),
              group,
              settings.parameters().tag(),
              catchesUp ? 1 : 0);
      try {
        return new PostgresSink(session, settings, catchesUp);
      } catch (SQLException | RuntimeException e) {
        session.close();
        throw e;
      }
    } catch (SQLException e) {
      throw SqlFaults.of(e, settings.endpoint(), "prepare the target session");
    }
  }

  @Override
  public @Nullable Checkpoint resume(SourceId source) throws IOException {
    TableMap map =
        new TableMap(settings.parameters(), source.database(), run.home().globals().schema());
    CheckpointTable table = settings.checkpoints();
    Control control = new Control(connection, table, source, run.group().name());
    TableStates states = control.states();
    LaneLedger ledger = new LaneLedger(table, source, run.group().name());
    Lanes lanes =
        onTarget(
            "open the lanes",
            () ->
                new Lanes(
                    settings, catchesUp ? 1 : settings.parameters().lanes(), session, ledger));
    stalls.include(lanes);
    Feed started =
        new Feed(
            catchesUp
                ? new CatchUpCursor(connection, table, control)
                : new CheckpointRow(connection, table, source, run.group().name()),
            states,
            ledger,
            lanes,
            new Applier(
                session,
                map,
                states,
                catchesUp ? TableStates.State.CATCHING_UP : TableStates.State.LIVE,
                lanes,
                settings));
    feed = started;
    return onTarget(
            "read the checkpoint",
            () -> {
              List<Fault> faults =
                  catchesUp
                      ? List.of()
                      : started
                          .applier()
                          .targets()
                          .planner()
                          .checkNamedTargets(settings.parameters().maps());
              if (!faults.isEmpty()) {
                throw faults.get(0);
              }
              Optional<Checkpoint> stored = Optional.ofNullable(started.cursor().read());
              if (!catchesUp) {
                ledger.read(connection);
              }
              states.reload();
              session.commit(Lsn.ZERO);
              show(states);
              return stored;
            })
        .orElse(null);
  }

  @Override
  public @Nullable Lsn hold() {
    return (batchIsOpen ? requireNonNull(feed) : onTarget("lock the checkpoint", this::openBatch))
        .cursor()
        .hold();
  }

  @Override
  public void divert(ChangeFailure failure) {
    requireNonNull(feed).applier().divert(failure);
  }

  @Override
  public boolean isFinished() {
    return requireNonNull(feed).cursor().isFinished();
  }

  @Override
  public void apply(List<TrailRecord> piece) {
    onTarget(
        "apply changes",
        () -> {
          try {
            openBatch().applier().apply(piece);
          } catch (RightNeeded needed) {
            connection.rollback();
            throw needed.explain(new Catalog(connection), session.endpoint());
          }
          return true;
        });
  }

  @Override
  public void commit(Checkpoint next) throws IOException {
    settings.discards().close();
    onTarget(
        "commit",
        () -> {
          Feed open = openBatch();
          open.cursor().move(next);
          open.lanes().commit(connection, next);
          open.applier().endBatch(true);
          session.commit(next.lsn());
          batchIsOpen = false;
          show(open.states());
          return true;
        });
  }

  @Override
  public void rollBack() throws IOException {
    batchIsOpen = false;
    statesAreStale = true;
    settings.discards().rollBack();
    requireNonNull(feed).applier().endBatch(false);
    onTarget(
        "roll back",
        () -> {
          requireNonNull(feed).lanes().rollBack();
          connection.rollback();
          return true;
        });
  }

  private void show(TableStates states) {
    run.progress().warnings(states.warnings());
    run.progress().awaitsReload(states.awaitsReload());
  }

  private Feed openBatch() throws SQLException {
    Feed open = requireNonNull(feed);
    if (!batchIsOpen) {
      batchIsOpen = true;
      if (open.cursor().lock() || statesAreStale || describeAnew.isDue()) {
        open.states().reload();
        open.applier().targets().forget();
        statesAreStale = false;
      }
      if (open.lanes().exist()) {
        // A second process of this name may have crashed between its lanes' commits and the
        // checkpoint's.
        open.ledger().read(connection);
      }
      if (!session.isReplica()) {
        // A deferrable key may be briefly not unique. A replica session does not check those at
        // all.
        Sql.execute(connection, "SET CONSTRAINTS ALL DEFERRED");
      }
    }
    return open;
  }

  private <T> T onTarget(String doing, Sql.Work<T> work) {
    stalls.busy();
    try {
      return work.run();
    } catch (SQLException e) {
      throw SqlFaults.of(e, session.endpoint(), doing);
    } finally {
      stalls.idle();
    }
  }

  /** What was discarded since the last attempt to commit will come again. */
  @Override
  public void close() throws IOException {
    stalls.close();
    if (feed != null) {
      feed.lanes().close();
    }
    session.close();
    settings.discards().rollBack();
  }
}
