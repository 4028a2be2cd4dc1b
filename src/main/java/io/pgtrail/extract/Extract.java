package io.pgtrail.extract;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.TableRule;
import io.pgtrail.extract.ddl.DdlCapture;
import io.pgtrail.extract.ddl.DdlLog;
import io.pgtrail.extract.ddl.KnownObjects;
import io.pgtrail.extract.pgoutput.ChangeFeed;
import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.extract.pgoutput.ReplicationStream;
import io.pgtrail.extract.pgoutput.SpoolDirectory;
import io.pgtrail.extract.publication.CapturedTables;
import io.pgtrail.extract.publication.Coverage;
import io.pgtrail.extract.publication.NamedPublications;
import io.pgtrail.extract.slot.AppliedConfirmation;
import io.pgtrail.extract.slot.Confirmation;
import io.pgtrail.extract.slot.Registrar;
import io.pgtrail.mapping.Distributor;
import io.pgtrail.mapping.Outputs;
import io.pgtrail.mapping.StreamVariables;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Notices;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.Mailbox;
import io.pgtrail.runtime.Retries;
import io.pgtrail.runtime.Rollover;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.home.StartPoint;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.trail.TrailSet;
import io.pgtrail.trail.encryption.Encryption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Clock;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Captures a source's committed transactions into a group's trails: each once, in commit order.
 *
 * <p>The trails' checkpoint is the only authority on where capture stands. Every connection begins
 * by recovering to it and proving that the source can go on from exactly there; if it cannot, the
 * Extract stops. So a crash, a lost connection and a clean stop all resume the same way.
 */
public final class Extract {
  private final GroupRun run;
  private final Home home;
  private final Notices notices;
  private final GroupName name;
  private final Outputs outputs;
  private final Endpoint endpoint;
  private final Coverage coverage;
  private final WalRetention retention;
  private final EchoGuard echoes;
  private final ChangeFeeds feeds;
  private final boolean capturesDdl;
  private final boolean confirmsApplied;
  private final List<String> namedPublications;
  private @Nullable StartPoint startPoint;
  private Registration registration;
  private @Nullable TrailSet trails;

  private Extract(GroupRun run, ExtractParameters parameters) throws IOException {
    this.run = run;
    home = run.home();
    notices = run.notices();
    name = run.group().name();
    outputs = new Outputs(home, run.group(), parameters);
    endpoint = Logins.resolve(home, parameters.common());
    retention = new WalRetention(parameters.walWarningBytes());
    startPoint = run.group().start();
    echoes = new EchoGuard(parameters.exclusions(), endpoint);
    namedPublications = parameters.publications();
    capturesDdl = parameters.common().ddl().isOn();
    confirmsApplied = parameters.confirmsApplied();
    if (!capturesDdl) {
      notices.tell(
          Code.DDL_EVENT,
          "DDL is not captured, since the parameter file has no DDL line. Make schema changes on the target first.");
    }
    if (!parameters.exclusions().users().isEmpty()) {
      notices.tell(
          Code.ORIGINS_EXCLUDED,
          "The WAL does not say who made a change. EXCLUDEUSER names this group's own user, and is taken to mean: leave out what pgtrail's Replicats have applied.");
    }
    if (parameters.loads()) {
      throw parameters
          .common()
          .start()
          .error(
              "the file says SOURCEISTABLE, and the group was not added so.",
              "DELETE it, and run ADD EXTRACT " + name + ", SOURCEISTABLE.");
    }
    Registration found = Registration.read(home, name);
    registration =
        found != null && found.consistentPoint() != null
            ? found
            : new Registrar(home, name, endpoint, notices).register(parameters);
    coverage = new Coverage(home, name, endpoint, parameters, registration, notices);
    feeds =
        new ChangeFeeds(
            name,
            endpoint,
            registration.slot(),
            parameters.streaming(),
            new SpoolDirectory(home.resolve("dirtmp"), outputs.encryption(Encryption.NONE)),
            notices);
    run.mailbox()
        .on(Mailbox.Action.SPOOLED, unused -> String.join("\n", feeds.spooledTransactions()));
  }

  /** Runs the Extract until a stop is requested. */
  public static void run(GroupRun run, ExtractParameters parameters) throws IOException {
    run.report(parameters.common());
    StreamVariables.record(
        run.home(), run.group().name(), parameters.tables().stream().map(TableRule::rows));
    Extract extract = new Extract(run, parameters);
    try {
      Retries.run(run, extract.registration.started(), extract::connectAndCapture);
    } finally {
      extract.closeTrails();
    }
  }

  private void connectAndCapture() throws IOException {
    // The trails are recovered before connecting, so that readers get all that is durable even
    // while the source is down.
    TrailSet open = trails != null ? trails : recoverTrails();
    trails = open;

    try (Connection catalog = Connections.open(endpoint, "extract " + name, Connections.BOUNDED)) {
      SourceReadiness.require(catalog, endpoint);
      SourceTable.keepToIndexes(catalog);
      Endpoint server = Connections.reached(catalog, endpoint);
      try (ReplicationConnection replication =
              ReplicationConnection.open(server, "extract " + name);
          KnownObjects objects =
              new KnownObjects(KnownObjects.file(home, name), open.durable().lsn())) {
        capture(open, objects, catalog, replication, server);
      }
    } catch (SQLException e) {
      throw feeds.failed(e, open.durable().lsn());
    }
  }

  private TrailSet recoverTrails() throws IOException {
    Path checkpoint = Registration.checkpointFile(home, name);
    if (registration.started() && !Files.exists(checkpoint)) {
      throw new Fault(
          Code.FILE_DAMAGED,
          "Checkpoint file " + checkpoint + " is gone.",
          SourceHistory.beginAnew(name));
    }
    return TrailSet.open(
        checkpoint,
        registration.trailSource(),
        Beginning.firstLsn(registration),
        registration.timeline(),
        trailOutputs(),
        notices);
  }

  private List<TrailSet.Output> trailOutputs() {
    return outputs.trails().stream()
        .map(output -> output.in(home, outputs.encryption(Encryption.NONE)))
        .toList();
  }

  /** Captures from one connection, until a stop is requested. */
  private void capture(
      TrailSet open,
      KnownObjects objects,
      Connection catalog,
      ReplicationConnection replication,
      Endpoint server)
      throws IOException, SQLException {
    Beginning beginning = new Beginning(registration, open, outputs.trails().size());
    SourceHistory history = new SourceHistory(name, server, registration, beginning.checkpoint());
    int firstTimeline = history.requireSameHistory(replication, catalog);
    history.requireUsableSlot(catalog);
    List<String> publications = coverage.reconcile(catalog, occasion());
    checkRules(catalog);
    Distributor distributor =
        new Distributor(
            outputs,
            registration.source().database(),
            open::append,
            coverage.renames(),
            notices,
            run.progress().changeCounters());
    if (beginning.isDue()) {
      beginning.write(distributor, capturedTables(catalog));
    }
    beginning.joinEpoch();
    if (!registration.started()) {
      registration = registration.afterFirstStart().save(home, name);
    }

    Definitions definitions =
        new Definitions(
            catalog,
            coverage.selection(),
            coverage.known(),
            objects,
            capturesDdl,
            namedPublications.isEmpty()
                ? List.of()
                : NamedPublications.resolve(catalog, endpoint, namedPublications),
            publications);
    SequenceWatch sequences = new SequenceWatch(coverage.selection(), endpoint);
    Transcriber transcriber =
        new Transcriber(
            distributor,
            definitions,
            registration,
            startPoint == null ? event -> true : startPoint.gate(),
            echoes,
            new DdlLog(
                DdlCapture.log(home.globals().schema()),
                registration.slot(),
                coverage.selection(),
                definitions,
                sequences,
                objects));
    boolean endedBetweenTransactions = false;
    try (ServerTimeline timeline = new ServerTimeline(firstTimeline, catalog, server, name);
        ChangeFeed feed =
            feeds.open(replication, catalog, history, open.durable().lsn(), publications);
        // Status updates have their own thread, so that a slow fsync does not run into
        // wal_sender_timeout.
        PeriodicTask status =
            PeriodicTask.start(
                "status", ReplicationStream.STATUS_INTERVAL, () -> sendKeepalive(feed));
        SourceWatch watch =
            new SourceWatch(name, run.progress(), server, coverage, sequences, this::checkSlot)) {
      if (startPoint != null) {
        notices.tell(
            Code.REPOSITIONED, "Passing changes over, to begin " + startPoint.describe() + ".");
      }
      run.progress().working();
      CaptureLoop loop =
          new CaptureLoop(
              feed,
              open,
              transcriber,
              new Heartbeats(() -> WalSample.read(catalog), Clock.systemUTC(), Heartbeats.THREADS),
              confirmsApplied ? new AppliedConfirmation(trailOutputs()) : Confirmation.CAPTURED,
              sequences::take,
              timeline::current,
              run.progress(),
              System::nanoTime);
      // The slot may be behind the checkpoint, as after a crash of either.
      loop.sync();
      Rollover rollover = new Rollover(home, name);
      while (!run.stop().isRequested()) {
        loop.step();
        if (startPoint != null && transcriber.hasBegun()) {
          // The checkpoint must be past the skipped changes before the start point is cleared, or
          // a crash would capture them after all.
          loop.sync();
          new Groups(home).clearStart(name);
          startPoint = null;
        }
        if (rollover.take()) {
          open.rollOver();
        }
        coverage.trailReached(open.durable().lsn(), objects.isComplete());
        if (!transcriber.inTransaction()) {
          objects.compact(open.durable().lsn());
        }
        status.check();
        watch.check();
      }
      loop.sync();
      endedBetweenTransactions = !transcriber.inTransaction();
    } finally {
      if (!endedBetweenTransactions) {
        run.progress().changeCounters().rollBack();
        closeTrails();
      }
    }
  }

  private List<TableDefinition> capturedTables(Connection catalog) throws SQLException {
    return CapturedTables.of(catalog, endpoint, coverage.selection(), namedPublications, true)
        .tables()
        .stream()
        .map(table -> TableDefinition.named(table.definition().oid(), table.definition().lineage()))
        .toList();
  }

  /**
   * Checks TABLE's clauses against the catalog. A mismatch is fatal only at the first start: at a
   * later one the slot may hold changes from before the table was altered, which the clauses still
   * fit.
   */
  private void checkRules(Connection catalog) throws SQLException {
    if (occasion() != Coverage.Occasion.RUNNING) {
      for (Fault fault :
          CapturedTables.ruleFaults(
              catalog, endpoint, coverage.selection(), namedPublications, false)) {
        if (occasion() == Coverage.Occasion.FIRST_START) {
          throw fault;
        }
        notices.tell(
            Code.TABLE_NOT_CAPTURED,
            fault.text() + " The Extract stops at the first change that this affects.");
      }
    }
  }

  private Coverage.Occasion occasion() {
    if (run.progress().hasBeenWorking()) {
      return Coverage.Occasion.RUNNING;
    }
    return registration.started() || registration.succession() != null
        ? Coverage.Occasion.START
        : Coverage.Occasion.FIRST_START;
  }

  private void sendKeepalive(ChangeFeed feed) {
    try {
      feed.sendKeepalive();
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "answer the source");
    }
  }

  private List<String> checkSlot(Connection connection) throws SQLException {
    Slot slot = Slot.find(connection, registration.slot()).orElse(null);
    if (slot == null) {
      return List.of();
    }

    return Stream.concat(
            retention.check(slot, notices).stream(),
            SourceReadiness.absentStandbys(connection).stream())
        .toList();
  }

  private void closeTrails() throws IOException {
    TrailSet open = trails;
    trails = null;
    if (open != null) {
      open.close();
    }
  }
}
