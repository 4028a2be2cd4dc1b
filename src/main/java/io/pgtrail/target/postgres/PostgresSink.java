package io.pgtrail.target.postgres;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.Hold;
import io.pgtrail.target.Postponed;
import io.pgtrail.target.Sink;
import io.pgtrail.target.postgres.checkpoint.CheckpointRow;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.postgres.ddl.DdlApplier;
import io.pgtrail.target.postgres.ddl.ForeignKeys;
import io.pgtrail.target.postgres.parallel.ParallelApply;
import io.pgtrail.target.postgres.parallel.WorkerLedger;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Applies batches to a PostgreSQL database. A batch is one transaction there, which begins by
 * locking the checkpoint and ends by moving it: a crash on either side leaves all of it or none.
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

    TableMap map(SourceId source) throws IOException {
      return new TableMap(parameters, source.database(), run.home().globals().schema());
    }
  }

  /**
   * What a load has to apply in the place of a Replicat that does not run: all that committed
   * before {@code until}.
   *
   * @param expendable the OIDs of the source tables that the load replaces, or that are dropped by
   *     then. Their earlier changes are passed over if they fail, as are those of a table that is
   *     missing
   */
  public record Errand(Lsn until, Set<Integer> expendable) {}

  /** What exists only once the source is known. */
  private record Feed(
      CheckpointRow checkpoint,
      StreamingTables tables,
      ForeignKeys keys,
      WorkerLedger ledger,
      ParallelApply workers,
      Applier applier) {}

  private final ApplySession session;
  private final Connection connection;
  private final Settings settings;
  private final GroupRun run;
  private final @Nullable Errand errand;
  private final StallWatch stalls;
  private final Interval describeAnew = new Interval(DESCRIPTIONS_KEPT);
  private @Nullable Feed feed;
  private @Nullable Hold postponed;
  private boolean batchIsOpen;
  private boolean statesAreStale = true;

  private PostgresSink(ApplySession session, Settings settings, @Nullable Errand errand)
      throws SQLException {
    this.session = session;
    this.connection = session.connection();
    this.settings = settings;
    this.run = settings.run();
    this.errand = errand;
    settings.checkpoints().require(connection, session.endpoint());
    if (errand == null && !session.isReplica()) {
      run.notices()
          .tell(
              Code.NOT_REPLICA_ROLE,
              session.endpoint().role()
                  + " may not set session_replication_role, so only tables without triggers, rules and foreign keys can be applied to.");
    }
    if (errand == null && session.untagged() != null) {
      run.notices()
          .tell(
              Code.UNTAGGED,
              "An Extract on the target can tell this Replicat's work only by FILTERTABLE. "
                  + session.untagged().text());
    }
    stalls = new StallWatch(session, run);
  }

  /** The Replicat's own. */
  public static PostgresSink open(Settings settings) {
    return open(settings, "replicat", 0, session -> new PostgresSink(session, settings, null));
  }

  /** For a load. It has finished when the errand is done. */
  public static PostgresSink standingIn(Settings settings, Errand errand) {
    return open(settings, "load", 0, session -> new PostgresSink(session, settings, errand));
  }

  /** Makes a sink of a session. */
  @FunctionalInterface
  interface Maker<T> {
    T of(ApplySession session) throws SQLException;
  }

  static <T> T open(Settings settings, String purpose, int worker, Maker<T> maker) {
    Group group = settings.run().group();
    try {
      ApplySession session =
          ApplySession.open(
              settings.endpoint(),
              purpose + " " + group.name(),
              group,
              settings.parameters().tag(),
              worker);
      try {
        return maker.of(session);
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
    TableMap map = settings.map(source);
    CheckpointTable table = settings.checkpoints();
    Control control = new Control(connection, table, source, run.group().name());
    Planner planner = new Planner(map, session);
    StreamingTables tables = new StreamingTables(session, control, map, planner, run, errand);
    ForeignKeys keys = new ForeignKeys(session, control.records(), run.notices());
    CheckpointRow checkpoint = new CheckpointRow(connection, table, source, run.group().name());
    WorkerLedger ledger = new WorkerLedger(table, source, run.group().name());
    ParallelApply workers =
        stalls.watching(
            "open the workers' sessions",
            () -> new ParallelApply(settings, settings.parameters().workers(), session, ledger));
    stalls.include(workers);
    DdlApplier.Context context =
        new DdlApplier.Context(
            session,
            map,
            planner,
            control.records(),
            tables,
            keys,
            settings.parameters().common().ddl());
    feed =
        new Feed(
            checkpoint,
            tables,
            keys,
            ledger,
            workers,
            new Applier(context, control, workers, settings));
    return stalls
        .watching(
            "read the checkpoint",
            () -> {
              control.announce();
              Optional<Checkpoint> stored = Optional.ofNullable(checkpoint.read());
              ledger.read(connection);
              tables.resume(checkpoint.lsn());
              List<Fault> faults =
                  planner.checkNamedTargets(
                      settings.parameters().maps(),
                      target ->
                          errand == null && control.records().states().stateOf(target).streams());
              if (!faults.isEmpty()) {
                throw faults.get(0);
              }
              session.commit(Lsn.ZERO);
              tables.committed();
              return stored;
            })
        .orElse(null);
  }

  @Override
  public @Nullable Hold hold() {
    Lsn verified =
        (batchIsOpen
                ? requireNonNull(feed)
                : stalls.watching("lock the checkpoint", this::openBatch))
            .checkpoint()
            .hold();
    Hold first =
        verified == null ? null : new Hold(verified, "A VERIFY, which holds it for a moment.");
    return earlier(
        earlier(first, postponed), errand == null ? null : new Hold(errand.until(), "The load."));
  }

  private static @Nullable Hold earlier(@Nullable Hold one, @Nullable Hold other) {
    return one == null || (other != null && other.from().isBefore(one.from())) ? other : one;
  }

  @Override
  public void divert(ChangeFailure failure) {
    requireNonNull(feed).applier().rows().divert(failure);
  }

  @Override
  public void doubt(@Nullable TableDefinition table, Lsn commit) {
    stalls.watching(
        "note what is passed over",
        () -> {
          openBatch().tables().doubt(table, commit);
          return true;
        });
  }

  @Override
  public boolean isFinished() {
    return errand != null && !requireNonNull(feed).checkpoint().lsn().isBefore(errand.until());
  }

  @Override
  public void apply(List<TrailRecord> chunk) {
    stalls.watching(
        "apply changes",
        () -> {
          try {
            openBatch().applier().apply(chunk);
          } catch (RightNeeded needed) {
            throw needed.explain(session);
          } catch (Postponed ddl) {
            postponed = ddl.hold();
            throw ddl;
          } catch (ChangeFailure failure) {
            throw requireNonNull(feed).tables().givesUpOn(failure.record().event())
                ? new Postponed(new Hold(requireNonNull(errand).until(), "The load."))
                : failure;
          }
          return true;
        });
  }

  @Override
  public void commit(Checkpoint next) throws IOException {
    settings.discards().close();
    stalls.watching(
        "commit",
        () -> {
          Feed open = openBatch();
          open.checkpoint().move(next);
          open.workers().commit(connection, next);
          open.applier().endBatch(true);
          session.commit(next.lsn());
          batchIsOpen = false;
          open.tables().committed();
          return true;
        });
  }

  @Override
  public void rollBack() throws IOException {
    batchIsOpen = false;
    statesAreStale = true;
    settings.discards().rollBack();
    requireNonNull(feed).applier().endBatch(false);
    stalls.watching(
        "roll back",
        () -> {
          requireNonNull(feed).workers().rollBack();
          connection.rollback();
          return true;
        });
  }

  private Feed openBatch() throws SQLException {
    Feed open = requireNonNull(feed);
    if (!batchIsOpen) {
      batchIsOpen = true;
      boolean wasSteered = open.checkpoint().lock();
      if (wasSteered) {
        postponed = null;
      }
      if (wasSteered || statesAreStale || describeAnew.isDue()) {
        open.tables().reload(open.checkpoint().lsn());
        open.applier().rows().forgetTargets();
        statesAreStale = false;
      }
      if (open.workers().exist()) {
        // A second process of this name may have crashed between its workers' commits and the
        // checkpoint's.
        open.ledger().read(connection);
      }
      if (!open.ledger().isAhead()) {
        open.keys().validate(open.checkpoint().lsn());
      }
      session.deferConstraints();
    }
    return open;
  }

  /** What was discarded since the last attempt to commit will come again. */
  @Override
  public void close() throws IOException {
    stalls.close();
    if (feed != null) {
      feed.workers().close();
    }
    session.close();
    settings.discards().rollBack();
  }
}
