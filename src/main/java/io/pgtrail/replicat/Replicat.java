package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.EndPoint;
import io.pgtrail.config.MapRule;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.config.StopRule;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.mapping.StreamVariables;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.Outage;
import io.pgtrail.model.SourceId;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.InputTrail;
import io.pgtrail.runtime.Retries;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.home.Role;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.SessionRole;
import io.pgtrail.target.Sink;
import io.pgtrail.target.Target;
import io.pgtrail.target.postgres.CollisionSwitch;
import io.pgtrail.target.postgres.PostgresTarget;
import io.pgtrail.target.state.TableState;
import io.pgtrail.trail.TrailFile;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;

/**
 * Joins a group's trail, its parameters and its target, for its own process and for the tasks that
 * work in its place.
 */
public final class Replicat {
  private static final Duration LOCK_TIMEOUT = Duration.ofMillis(500);

  private final GroupRun run;
  private final ReplicatParameters parameters;
  private final Target target;
  private final TargetLock lock;
  private final String ownSchema;

  public Replicat(GroupRun run, ReplicatParameters parameters) throws IOException {
    this.run = run;
    this.parameters = parameters;
    this.target = createTarget(run.home(), run.group());
    this.lock = new TargetLock(run.home(), run.group());
    this.ownSchema = run.home().globals().schema();
  }

  private Target createTarget(Home home, Group group) throws IOException {
    if (parameters.target() instanceof Target.Factory factory) {
      return factory.create(new Target.Owner(home, group, parameters, counters(), notices()));
    }
    Endpoint endpoint = Logins.resolve(home, parameters.common());
    CollisionSwitch collisions = new CollisionSwitch(run.mailbox(), notices());
    return new PostgresTarget(
        home, group, parameters, endpoint, collisions, run.progress(), notices(), run.stop());
  }

  public static Replicat of(Home home, Group group, ReplicatParameters parameters, Notices notices)
      throws IOException {
    return new Replicat(GroupRun.of(home, group, notices, null), parameters);
  }

  /** Runs the group as this process. Returns at a stop, or at the end of the files of a load. */
  public static void run(GroupRun given, ReplicatParameters parameters) throws IOException {
    given.report(parameters.common());
    TableMap.checkExpressions(parameters);
    StreamVariables.record(
        given.home(), given.group().name(), parameters.maps().stream().map(MapRule::rows));
    new Replicat(given.group().isLoad() ? withFiles(given, parameters) : given, parameters)
        .stream();
  }

  /** In GoldenGate, the files of a load are named by the parameters and not by ADD. */
  private static GroupRun withFiles(GroupRun run, ReplicatParameters parameters)
      throws IOException {
    Location start = parameters.common().start();
    if (parameters.target() != null) {
      throw start.error(
          "the files of a load are for a database.", "Run LOAD for the Replicat of the changes.");
    }
    if (run.group().input() != null) {
      return run;
    }
    if (parameters.files() == null) {
      throw start.error(
          "the file does not say what this SPECIALRUN reads.",
          "Add EXTFILE and the path that the load's Extract writes.");
    }
    Group group =
        run.group()
            .withRole(new Role.LoadReplicat(parameters.files(), run.group().checkpointTable()));
    new Groups(run.home()).save(group);
    return run.as(group);
  }

  public Target target() {
    return target;
  }

  public TargetLock lock() {
    return lock;
  }

  public TableMap map(SourceId source) {
    return new TableMap(parameters, source.database(), ownSchema);
  }

  public DiscardFile discards() {
    return new DiscardFile(run.home(), run.group(), parameters.common().discards());
  }

  private void stream() throws IOException {
    EndPoint end = run.group().isLoad() ? new EndPoint.AtTime(Instant.now()) : parameters.end();
    run.progress().delay(parameters.delay());
    try (DiscardFile discards = discards()) {
      if (parameters.common().discards().purge()) {
        discards.purge();
      }
      Retries.run(run, retentionMark().hasMoved(), () -> streamOneSession(discards, end));
    }
  }

  private void streamOneSession(DiscardFile discards, EndPoint end) throws IOException {
    try (ExclusiveLock held = lock.tryAcquire(LOCK_TIMEOUT)) {
      if (held == null || (!target.keepsRows() && lock.taskRuns())) {
        throw yieldToTask();
      }
      Delivery.Goal endless =
          applier -> {
            if (!target.keepsRows() && lock.isWantedByTask()) {
              throw yieldToTask();
            }
            return false;
          };
      deliver(SessionRole.REPLICAT, this::streamingTables, discards, end, endless);
    }
  }

  private RetentionMark retentionMark() {
    return new RetentionMark(run.home(), run.group());
  }

  private Outage yieldToTask() {
    run.progress().working();
    return new Outage(
        Code.WAITING,
        "A command such as LOAD has the target for now.",
        "The Replicat goes on by itself.");
  }

  /** Applies in the Replicat's place. The caller holds the {@link #lock}. */
  public void run(ApplyRequest request) throws IOException {
    Applier.Tables tables =
        (sink, map) ->
            new TaskTables(
                target, sink, map, run.home(), group(), run.progress(), notices(), request);
    Delivery.Goal goal = applier -> !applier.lsn().isBefore(request.until());
    try (DiscardFile discards = discards()) {
      Retries.run(
          run,
          retentionMark().hasMoved(),
          () -> deliver(SessionRole.TASK, tables, discards, EndPoint.NEVER, goal));
    }
  }

  private void deliver(
      SessionRole role,
      Applier.Tables tables,
      DiscardFile discards,
      EndPoint end,
      Delivery.Goal goal)
      throws IOException {
    RetentionMark mark = retentionMark();
    // The target is opened first, so that a wrong login shows even while the trail has no file.
    try (Sink sink = target.open(role)) {
      TrailHeader header = run.input().awaitHeader();
      if (header == null) {
        return;
      }
      try (Applier applier =
          applier(sink, header.source(), tables, parameters.stopBefore(), discards)) {
        applier.resume();
        Groups groups = new Groups(run.home());
        Resumption resumption =
            new Resumption(run.input(), groups, group(), applier, mark, discards, notices());
        try (TrailReader reader = resumption.resume(header)) {
          if (reader != null) {
            Checkpoint from = requireNonNull(applier.checkpoint());
            Delivery.Limits limits =
                new Delivery.Limits(
                    parameters.batchChanges(),
                    end,
                    parameters.delay(),
                    Delivery.IDLE_COMMITS,
                    appliesAhead(role, end));
            try (RetentionMark.Follower follower = mark.follow()) {
              new Delivery(run.input(), reader, from, applier, limits, notices())
                  .deliver(goal, follower::move);
            }
            applier.sync();
            mark.moveNow(applier.durable());
          }
        }
      }
    }
  }

  /**
   * Only a database can undo rows that nobody has seen. A transaction that may have to wait, or to
   * be stopped before, is not begun early.
   */
  private boolean appliesAhead(SessionRole role, EndPoint end) {
    return role == SessionRole.REPLICAT
        && target.keepsRows()
        && end.equals(EndPoint.NEVER)
        && parameters.delay().isZero()
        && parameters.stopBefore().equals(StopRule.NONE);
  }

  /**
   * Runs a load's cursor from its pin until no table is catching up. It fails if the trail no
   * longer reaches back to there.
   */
  public void catchUp(SourceId source, RetentionMark pin) throws IOException {
    try (DiscardFile discards = discards().sibling("load")) {
      Retries.run(run, true, () -> catchUpOneSession(source, pin, discards));
    }
  }

  private void catchUpOneSession(SourceId source, RetentionMark pin, DiscardFile discards)
      throws IOException {
    Delivery.Goal merged = applier -> !applier.hasTables(TableState.CatchingUp.class::isInstance);
    Applier.Tables tables = (resumed, map) -> new CatchingUpTables(resumed.records());
    try (Sink sink = target.open(SessionRole.CATCH_UP);
        Applier applier = applier(sink, source, tables, StopRule.NONE, discards)) {
      if (merged.isReached(applier)) {
        return;
      }
      InputTrail input = run.input();
      TrailPosition start =
          pin.isAtStart()
              ? TrailFile.earliestFrom(input.trail(), TrailPosition.START)
              : pin.position();
      try (TrailReader reader = requireNonNull(input.awaitReader(start))) {
        TrailHeader header = requireNonNull(input.awaitHeader());
        Checkpoint from = new Checkpoint(header.incarnation(), start, Lsn.ZERO, null);
        Delivery.Limits limits =
            new Delivery.Limits(
                Integer.MAX_VALUE, EndPoint.NEVER, Duration.ZERO, Duration.ZERO, false);
        new Delivery(input, reader, from, applier, limits, notices()).deliver(merged, unused -> {});
      }
    }
  }

  /** Opens a session for a task, which must hold the {@link #lock}. */
  public Applier open(SourceId source, DiscardFile discards) throws IOException {
    Sink sink = target.open(SessionRole.TASK);
    try {
      return applier(sink, source, this::streamingTables, parameters.stopBefore(), discards);
    } catch (IOException | RuntimeException e) {
      sink.close();
      throw e;
    }
  }

  public ChangeCounters counters() {
    return run.progress().changeCounters();
  }

  private ServedTables streamingTables(Sink sink, TableMap map) throws IOException {
    return new StreamingTables(target, sink, map, run.home(), group(), run.progress(), notices());
  }

  private Applier applier(
      Sink sink, SourceId source, Applier.Tables tables, StopRule stopBefore, DiscardFile discards)
      throws IOException {
    Brake brake = new Brake(run.home(), group().name(), stopBefore, parameters.common().ddl());
    return new Applier(sink, source, map(source), tables, brake, discards, counters(), notices());
  }

  public Group group() {
    return run.group();
  }

  public Notices notices() {
    return run.notices();
  }
}
