package io.pgtrail.apply;

import static java.util.Objects.requireNonNull;

import io.pgtrail.change.SourceId;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.ReplicatParameters;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.process.Every;
import io.pgtrail.process.GroupRun;
import io.pgtrail.schema.Catalog;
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
 * locking the group's checkpoint and ends by moving it: a crash on either side leaves all of it or
 * none.
 */
public final class PostgresSink implements Sink {
  private static final Duration DESCRIPTIONS_KEPT = Duration.ofMinutes(1);

  /** What exists only once the source is known. */
  private record Feed(CheckpointRow checkpoint, TableStates states, Applier applier) {}

  private final ApplySession session;
  private final Connection connection;
  private final CheckpointTable table;
  private final ReplicatParameters parameters;
  private final GroupRun run;
  private final StallWatch stalls;
  private final Every describeAnew = new Every(DESCRIPTIONS_KEPT);
  private @Nullable Feed feed;
  private boolean batchIsOpen;
  private boolean statesAreStale = true;

  private PostgresSink(
      ApplySession session, CheckpointTable table, ReplicatParameters parameters, GroupRun run)
      throws SQLException {
    this.session = session;
    this.connection = session.connection();
    this.table = table;
    this.parameters = parameters;
    this.run = run;
    table.require(connection, session.endpoint());
    int backendPid = Integer.parseInt(Sql.string(connection, "SELECT pg_backend_pid()"));
    connection.commit();
    if (!session.isReplica()) {
      run.notices()
          .tell(
              Code.NOT_REPLICA_ROLE,
              session.endpoint().role()
                  + " may not set session_replication_role, so only tables without triggers, rules and foreign keys can be applied to.");
    }
    stalls = new StallWatch(session, backendPid, run);
  }

  public static PostgresSink open(
      Endpoint endpoint, CheckpointTable table, ReplicatParameters parameters, GroupRun run) {
    try {
      ApplySession session = ApplySession.open(endpoint, run.group().name());
      try {
        return new PostgresSink(session, table, parameters, run);
      } catch (SQLException | RuntimeException e) {
        Connections.close(session.connection());
        throw e;
      }
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "prepare the target session");
    }
  }

  @Override
  public @Nullable Checkpoint resume(SourceId source) throws IOException {
    TableMap map = new TableMap(parameters, source.database(), run.home().globals().schema());
    TableStates states = new TableStates(connection, table, source, run.group().name());
    Feed started =
        new Feed(
            new CheckpointRow(connection, table, source, run.group().name()),
            states,
            new Applier(session, map, states, run, parameters.fastPath()));
    feed = started;
    return onTarget(
            "read the checkpoint",
            () -> {
              List<Fault> missing =
                  started.applier().targets().planner().missingNamedTargets(parameters.maps());
              if (!missing.isEmpty()) {
                throw missing.get(0);
              }
              Optional<Checkpoint> stored = Optional.ofNullable(started.checkpoint().read());
              states.reload();
              connection.commit();
              run.progress().warnings(states.warnings());
              return stored;
            })
        .orElse(null);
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
  public void commit(Checkpoint next) {
    onTarget(
        "commit",
        () -> {
          Feed open = openBatch();
          open.checkpoint().move(next);
          connection.commit();
          batchIsOpen = false;
          run.progress().warnings(open.states().warnings());
          return true;
        });
  }

  @Override
  public void rollBack() {
    batchIsOpen = false;
    statesAreStale = true;
    onTarget(
        "roll back",
        () -> {
          connection.rollback();
          return true;
        });
  }

  private Feed openBatch() throws SQLException {
    Feed open = requireNonNull(feed);
    if (!batchIsOpen) {
      batchIsOpen = true;
      if (open.checkpoint().lock() || statesAreStale || describeAnew.isDue()) {
        open.states().reload();
        open.applier().targets().forget();
        statesAreStale = false;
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

  @Override
  public void close() {
    stalls.close();
    Connections.close(connection);
  }
}
