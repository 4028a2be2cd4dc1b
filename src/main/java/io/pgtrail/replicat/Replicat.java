package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.MapRule;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.mapping.StreamVariables;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.Outage;
import io.pgtrail.model.SourceId;
import io.pgtrail.runtime.GroupRun;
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
    this.target =
        parameters.target() instanceof Target.Factory factory
            ? factory.create(
                new Target.Owner(
                    run.home(), run.group(), parameters, run.progress().changeCounters()))
            : new PostgresTarget(
                run.home(),
                run.group(),
                parameters,
                Logins.resolve(run.home(), parameters.common()),
                new CollisionSwitch(run.mailbox(), run.notices()),
                run.progress(),
                run.notices(),
                run.stop());
    this.lock = new TargetLock(run.home(), run.group());
    this.ownSchema = run.home().globals().schema();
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
    if (parameters.target() != null) {
      throw parameters
          .common()
          .start()
          .error(
              "the files of a load are for a database.",
              "Run LOAD for the Replicat of the changes.");
    }
    if (run.group().input() != null) {
      return run;
    }
    if (parameters.files() == null) {
      throw parameters
          .common()
          .start()
          .error(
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
    Instant end = run.group().isLoad() || parameters.endsAtRuntime() ? Instant.now() : Instant.MAX;
    try (DiscardFile discards = discards()) {
      if (parameters.common().discards().purge()) {
        discards.purge();
      }
      Retries.run(
          run,
          new RetentionMark(run.home(), run.group()).hasMoved(),
          () -> {
            try (ExclusiveLock held = lock.tryAcquire(LOCK_TIMEOUT)) {
              if (held == null || (!target.keepsRows() && lock.taskRuns())) {
                throw yieldToTask();
              }
              deliver(
                  SessionRole.REPLICAT,
                  this::streamingTables,
                  discards,
                  end,
                  applier -> {
                    if (!target.keepsRows() && lock.isWantedByTask()) {
                      throw yieldToTask();
                    }
                    return false;
                  });
            }
          });
    }
  }

  private Outage yieldToTask() {
    run.progress().working();
    return new Outage(
        Code.WAITING,
        "A command such as LOAD has the target for now.",
        "The Replicat goes on by itself.",
        null);
  }

  /** Applies in the Replicat's place. The caller holds the {@link #lock}. */
  public void run(ApplyRequest request) throws IOException {
    try (DiscardFile discards = discards()) {
      Retries.run(
          run,
          new RetentionMark(run.home(), run.group()).hasMoved(),
          () ->
              deliver(
                  SessionRole.TASK,
                  (sink, map) ->
                      new TaskTables(
                          target,
                          sink,
                          map,
                          run.home(),
                          run.group(),
                          run.progress(),
                          run.notices(),
                          request),
                  discards,
                  Instant.MAX,
                  applier -> !applier.lsn().isBefore(request.until())));
    }
  }

  private void deliver(
      SessionRole role,
      Applier.Tables tables,
      DiscardFile discards,
      Instant end,
      Delivery.Goal goal)
      throws IOException {
    RetentionMark mark = new RetentionMark(run.home(), run.group());
    // The target is opened first, so that a wrong login shows even while the trail has no file.
    try (Sink sink = target.open(role)) {
      TrailHeader header = run.input().awaitHeader();
      if (header == null) {
        return;
      }
      try (Applier applier = new Applier(sink, header.source(), setup(tables, discards))) {
        applier.resume();
        try (TrailReader reader =
            new Resumption(
                    run.input(),
                    new Groups(run.home()),
                    run.group(),
                    applier,
                    mark,
                    discards,
                    run.progress(),
                    run.notices())
                .resume(header)) {
          if (reader != null) {
            delivery(
                    applier,
                    reader,
                    requireNonNull(applier.checkpoint()),
                    new Delivery.Limits(parameters.batchChanges(), end, Delivery.IDLE_COMMITS))
                .deliver(goal, mark::move);
            mark.moveNow(applier.durable());
          }
        }
      }
    }
  }

  /**
   * Runs a load's cursor from its pin until no table is catching up. It fails if the trail no
   * longer reaches back to there.
   */
  public void catchUp(SourceId source, RetentionMark pin) throws IOException {
    Delivery.Goal merged = applier -> !applier.hasTables(TableState.CatchingUp.class::isInstance);
    try (DiscardFile discards = discards().sibling("load")) {
      Retries.run(
          run,
          true,
          () -> {
            try (Sink sink = target.open(SessionRole.CATCH_UP);
                Applier applier =
                    new Applier(
                        sink,
                        source,
                        setup(
                            (resumed, map) -> new CatchingUpTables(resumed.records()), discards))) {
              if (!merged.isReached(applier)) {
                TrailPosition start =
                    pin.isAtStart()
                        ? TrailFile.earliestFrom(
                            run.group().inputTrail(run.home()), TrailPosition.START)
                        : pin.position();
                try (TrailReader reader = requireNonNull(run.input().awaitReader(start))) {
                  Checkpoint origin =
                      new Checkpoint(
                          requireNonNull(run.input().awaitHeader()).incarnation(),
                          start,
                          Lsn.ZERO,
                          null);
                  delivery(
                          applier,
                          reader,
                          origin,
                          new Delivery.Limits(Integer.MAX_VALUE, Instant.MAX, Duration.ZERO))
                      .deliver(merged, position -> {});
                }
              }
            }
          });
    }
  }

  /** Opens a session for a task, which must hold the {@link #lock}. */
  public Applier open(SourceId source, DiscardFile discards) throws IOException {
    Sink sink = target.open(SessionRole.TASK);
    try {
      return new Applier(sink, source, setup(this::streamingTables, discards));
    } catch (IOException | RuntimeException e) {
      sink.close();
      throw e;
    }
  }

  public ChangeCounters counters() {
    return run.progress().changeCounters();
  }

  private ServedTables streamingTables(Sink sink, TableMap map) throws IOException {
    return new StreamingTables(
        target, sink, map, run.home(), run.group(), run.progress(), run.notices());
  }

  private Applier.Setup setup(Applier.Tables tables, DiscardFile discards) {
    return new Applier.Setup(this::map, tables, discards, counters(), run.notices());
  }

  private Delivery delivery(
      Applier applier, TrailReader reader, Checkpoint from, Delivery.Limits limits) {
    return new Delivery(
        run.group().inputTrail(run.home()),
        reader,
        from,
        applier,
        limits,
        run.progress(),
        run.stop(),
        run.notices());
  }

  public Group group() {
    return run.group();
  }

  public Notices notices() {
    return run.notices();
  }
}
