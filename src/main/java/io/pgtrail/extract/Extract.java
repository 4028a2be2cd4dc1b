package io.pgtrail.extract;

import java.time.Instant;
import io.pgtrail.pgoutput.ChangeFeed;

import static java.util.Objects.requireNonNull;

import io.pgtrail.change.Lsn;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Outage;
import io.pgtrail.home.GroupName;
import io.pgtrail.home.Groups;
import io.pgtrail.home.Home;
import io.pgtrail.home.Logins;
import io.pgtrail.home.StartPoint;
import io.pgtrail.mapping.Distributor;
import io.pgtrail.mapping.Outputs;
import io.pgtrail.params.ExtractParameters;
import io.pgtrail.pgoutput.ReplicationConnection;
import io.pgtrail.pgoutput.ReplicationStream;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.process.Chore;
import io.pgtrail.process.GroupRun;
import io.pgtrail.process.Retries;
import io.pgtrail.process.Rollover;
import io.pgtrail.trail.TrailSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Captures a source's committed transactions into a group's trails: each once, in commit order.
 *
 * <p>The trails' checkpoint is the only authority on where capture stands. Every connection begins
 * by recovering to it and proving that the source can go on from exactly there; if it cannot, the
 * Extract stops. So a crash, a lost connection and a clean stop all resume the same way.
 */
public final class Extract {
  private static final Duration COVERAGE_INTERVAL = Duration.ofSeconds(5);

  private static final Duration RELEASE_PATIENCE = Duration.ofSeconds(2);

private final GroupRun run;
  private final Home home;
  private final GroupName name;
  private final Outputs outputs;
  private final Endpoint endpoint;
  private final Coverage coverage;
  private final WalRetention retention;
  private final EchoGuard echoes;
  private final CatchUp catchUp = new CatchUp();
private final boolean capturesDdl;
  private final List<String> namedPublications;
  private @Nullable StartPoint order;
  private Registration registration;
  private @Nullable TrailSet trails;

  private Extract(GroupRun run, ExtractParameters parameters) throws IOException {
    this.run = run;
    home = run.home();
    name = run.group().name();
    outputs = new Outputs(home, run.group(), parameters);
    endpoint = Logins.resolve(home, parameters.common());
    retention = new WalRetention(parameters.walWarningBytes());
    order = run.group().start();
    echoes = new EchoGuard(parameters.exclusions(), endpoint);
    namedPublications = parameters.publications();
    capturesDdl = parameters.common().ddl().isOn();
    if (!capturesDdl) {
      run.notices()
          .tell(
              Code.DDL_EVENT,
              "DDL is not captured, since the parameter file has no DDL line. Make schema changes on the target first.");
    }
    if (!parameters.exclusions().users().isEmpty()) {
      run.notices()
          .tell(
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
            : new Registrar(home, name, endpoint, run.notices()).register(parameters);
    coverage = new Coverage(home, name, endpoint, parameters, registration, run.notices());
  }

  /** Returns at a stop. */
  public static void run(GroupRun run) throws IOException {
    ExtractParameters parameters = run.group().extractParameters(run.home());
    run.report(parameters.common());
    Extract extract = new Extract(run, parameters);
    try {
      Retries.run(run, extract.registration.started(), extract::connectAndCapture);
    } finally {
      extract.closeTrails();
    }
  }

  private void connectAndCapture() throws IOException {
    // First, so that readers get all that is durable even while the source is away.
    TrailSet open = trails != null ? trails : recoverTrails();
    trails = open;
    try (Connection catalog =
        Connections.open(endpoint, "extract " + name, Map.of("socketTimeout", "120"))) {
      SourceReadiness.require(catalog, endpoint);
      while (!run.stop().isRequested()) {
try (ReplicationConnection replication =
          ReplicationConnection.open(endpoint, "extract " + name)) {
        capture(open, catalog, replication);
      }
awaitRelease(catalog);
}
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "read the source's changes");
    }
  }

  /** A walsender lets go of the slot a moment after its connection is closed. */
private void awaitRelease(Connection catalog) throws SQLException {
  Instant until = Instant.now().plus(RELEASE_PATIENCE);
  while (!run.stop().isRequested() && Instant.now().isBefore(until)
      && Slot.find(catalog, registration.slot()).filter(slot -> slot.activePid() != 0).isPresent()) {
    run.stop().pause(Duration.ofMillis(10));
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
        registration.source(),
        requireNonNull(registration.consistentPoint()),
        registration.timeline(),
        outputs.trails().stream().map(output -> output.in(home)).toList(),
        run.notices());
  }

  /** Returns at a stop, or between transactions when another feed would do better. */
private void capture(TrailSet open, Connection catalog, ReplicationConnection replication)
      throws IOException, SQLException {
    Lsn start = open.durable().lsn();
    SourceHistory history = new SourceHistory(name, endpoint, registration, open.durable());
    int timeline = history.requireSameHistory(replication);
    Slot slot = history.requireUsableSlot(catalog); List<String> publications = coverage.reconcile(catalog, occasion());
    checkRules(catalog);
    if (!registration.started()) {
      registration = registration.afterFirstStart().save(home, name);
    }
    boolean inBatches = catchUp.begins(catalog, slot, start);
Definitions definitions =
        new Definitions(catalog, coverage.selection(), coverage.known(), capturesDdl);
    Transcriber transcriber =
        new Transcriber(
            new Distributor(outputs, registration.source().database(), open::append, run),
            definitions,
            registration,
            order == null ? event -> true : order.gate(),
            echoes,
            new DdlLog(DdlCapture.log(home.globals().schema()), registration.slot(), definitions));
    SequenceWatch sequences = new SequenceWatch(coverage.selection(), endpoint);
    boolean isIntact = false;
try {
 ChangeFeed feed = inBatches ? replication.batches(catalog, registration.slot(), start, publications)
    : acquire(replication, catalog, history, start, publications);
 run.notices().tell(Code.PROCESS_EVENT, "Capturing from " + endpoint + " through slot " + registration.slot() + ", at LSN " + start
    + (inBatches ? ", in batches until the backlog of " + ((slot.walEnd().value() - start.value()) >> 20) + " MB is read." : "."));
 if (order != null) {
        run.notices()
            .tell(Code.REPOSITIONED, "Passing changes over, to begin " + order.describe() + ".");
      }
      loop(new CaptureLoop(run, feed, open, transcriber, new Heartbeats(catalog), sequences, timeline), transcriber, sequences, feed, open);
isIntact = !transcriber.inTransaction();
if (inBatches) { catchUp.ended(); }
} catch (SQLException e) {
if (inBatches) { throw catchUp.failed(e, endpoint); }
if (SqlFaults.is(e, SqlFaults.UNDEFINED_OBJECT)) { throw publicationYoungerThanChanges(e, open.durable().lsn()); }
throw e; } finally { if (!isIntact) { run.progress().tally().rollBack(); closeTrails(); } } }

private ChangeFeed acquire(ReplicationConnection replication, Connection catalog, SourceHistory history, Lsn start, List<String> publications) throws SQLException {
  int walsender = replication.backendPid();
  ReplicationStream stream = replication.stream(registration.slot(), start, publications);
  if (history.requireUsableSlot(catalog).activePid() != walsender) {
    // Unless the walsender has failed already, and let go of the slot.
    stream.throwPendingFailure();
    throw new Outage(Code.UNREACHABLE, "Two connections to " + endpoint + " reached different servers.", "Point the login at one primary.", null);
  }
  stream.confirm(start);
  return stream;
}

  /**
   * Later, the changes that are waiting may be of tables as they were, so it is for those to say.
   */
  private void checkRules(Connection catalog) throws SQLException {
    if (occasion() != Coverage.Occasion.RUNNING) {
      for (Fault fault :
          CapturedTables.ruleFaults(
              catalog, endpoint, coverage.selection(), namedPublications, false)) {
        if (occasion() == Coverage.Occasion.FIRST_START) {
          throw fault;
        }
        run.notices()
            .tell(
                Code.TABLE_NOT_CAPTURED,
                fault.text() + " The Extract stops at the first change that this affects.");
      }
    }
  }

  private Coverage.Occasion occasion() {
    if (run.progress().hasBeenWorking()) {
      return Coverage.Occasion.RUNNING;
    }
    return registration.started() ? Coverage.Occasion.START : Coverage.Occasion.FIRST_START;
  }

  private void loop(
      CaptureLoop loop,
      Transcriber transcriber,
      SequenceWatch sequences, ChangeFeed feed,
      TrailSet open)
      throws IOException, SQLException {
    Rollover rollover = new Rollover(home, name);
    // Both on threads of their own: a slow disk must not silence us, nor a locked table stall
    // capture.
    try (Chore status =
            Chore.start("status", ReplicationStream.STATUS_INTERVAL, () -> reassure(feed));
        Connection watching = Connections.open(endpoint, "extract " + name + " tables");
        Chore watch =
            Chore.start("tables", COVERAGE_INTERVAL, () -> watchTables(watching, sequences))) {
      run.progress().warnings(coverage.warnings());
      run.progress().working();
      boolean gaveWay = false;
while (!run.stop().isRequested() && !feed.isExhausted() && !gaveWay) {
 boolean givesWay = feed instanceof ReplicationStream && catchUp.isDue();
 loop.step(givesWay);
 gaveWay = givesWay && !transcriber.inTransaction();
        if (order != null && transcriber.hasBegun()) {
          // What was passed over has to stay so after a crash, before the order may go.
          loop.sync();
          new Groups(home).clearStart(name);
          order = null;
        }
        if (rollover.take()) {
          open.rollOver();
        }
        coverage.known().trailReached(open.durable().lsn());
        status.check();
        watch.check();
      }
      loop.sync();
    }
  }

  private void reassure(ChangeFeed feed) { try { feed.reassure();
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "answer the source");
    }
  }

  private void watchTables(Connection connection, SequenceWatch sequences) throws IOException {
    try {
      coverage.reconcile(connection, Coverage.Occasion.RUNNING);
      List<String> warnings = new ArrayList<>(coverage.warnings());
      warnings.addAll(sequences.sample(connection));
      Slot slot = Slot.find(connection, registration.slot()).orElse(null);
if (slot != null) { warnings.addAll(retention.check(slot, run.notices())); catchUp.observe(connection, slot); }
      run.progress().warnings(warnings);
    } catch (SQLException e) {
      // The catalog's functions can stumble over a table that is being dropped. The next round will
      // do.
      if (!SqlFaults.is(e, SqlFaults.UNDEFINED_TABLE) && !SqlFaults.is(e, "XX000")) {
        throw SqlFaults.of(e, endpoint, "check the published tables");
      }
    }
  }

  private Fault publicationYoungerThanChanges(SQLException failure, Lsn durable) {
    return new Fault(
        Code.PUBLICATION_MISSING,
        "Database "
            + endpoint.database()
            + " on "
            + endpoint.hosts()
            + " cannot decode the changes after "
            + durable
            + ": "
            + SqlFaults.message(failure)
            + ". A publication counts only from its creation, and this one was created or renamed after those changes.",
        "Name a publication that existed then. If there is none: " + SourceHistory.beginAnew(name),
        failure);
  }

  private void closeTrails() throws IOException {
    TrailSet open = trails;
    trails = null;
    if (open != null) {
      open.close();
    }
  }
}
