package io.pgtrail.runtime;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.log.Diagnostics;
import io.pgtrail.runtime.log.Log;
import io.pgtrail.runtime.status.FinalCounts;
import io.pgtrail.runtime.status.Status;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Runs one group's stage as this process.
 *
 * <p>It holds the group's lock from start to end, which is how others know that the group runs. The
 * status file says STOPPED only after a clean stop, so any other end, a kill included, shows as
 * ABENDED. Stages are built to survive a crash at any point, so one that does not answer a stop in
 * time is simply left behind.
 */
public final class GroupProcess {
  /** How long a stage gets to finish its batch. */
  public static final Duration STOP_GRACE = Duration.ofSeconds(10);

  private static final Duration TICK = Duration.ofMillis(100);

  /** An idle group ticks less often, because ticks are most of its processor time. */
  private static final Duration IDLE_TICK = Duration.ofMillis(600);

  private static final int TICKS_UNTIL_IDLE = 50;

  /**
   * Replacing the status file slows the syncs beside it, so figures that keep moving are written
   * only at some ticks.
   */
  private static final int BUSY_TICKS_PER_STATUS = 5;

  /** The work of a group. It returns when asked to stop. */
  @FunctionalInterface
  public interface Stage {
    void run(GroupRun run) throws IOException;
  }

  private final GroupRun run;
  private final Log log;
  private final CountDownLatch ended = new CountDownLatch(1);
  private @Nullable Status published;
  private int exitStatus;

  /** The caller holds the group's lock. Only {@link #supervise} takes over the JVM. */
  GroupProcess(Home home, Group group, Log log) throws IOException {
    this.run = GroupRun.of(home, group, log, Status.read(home, group.name()));
    this.log = log;
    FinalCounts.delete(home, group.name());
  }

  /** Returns the exit status. {@code console} is null in the background. */
  public static int run(
      Home home,
      GroupKind kind,
      GroupName name,
      Stage stage,
      @Nullable PrintStream console,
      boolean inJson) {
    Log log = new Log(home, Group.title(kind, name));
    Groups groups = new Groups(home);
    if (console != null) {
      log.alsoTo(console, inJson);
    }
    try {
      groups.require(kind, name);
      try (ExclusiveLock lock = groups.lock(name)) {
        log.beginReport(home.reportFile(name, "rpt"));
        Diagnostics.sendTo(home.reportFile(name, "log"), inJson ? null : console);
        return new GroupProcess(home, groups.require(kind, name), log).supervise(stage);
      }
    } catch (IOException | RuntimeException e) {
      if (console == null) {
        // There is no report yet, and whoever started us reads this.
        log.alsoTo(System.err, false);
      }
      log.fault(Fault.of(e));
      return 1;
    }
  }

  private int supervise(Stage stage) {
    Runtime.getRuntime().addShutdownHook(new Thread(this::stopOnSignal, "stop"));
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, failure) -> Runtime.getRuntime().halt(end(Fault.of(failure))));
    begin();
    Daemons.start("ticker", this::tickUntilEnded);
    return work(stage);
  }

  void begin() {
    log.tell(
        Code.PROCESS_EVENT,
        "Starting as process %s, pgtrail %s, in %s."
            .formatted(ProcessHandle.current().pid(), Release.version(), run.home()));
    publish();
  }

  /** Runs the stage to its end, and returns the exit status. */
  int work(Stage stage) {
    try {
      stage.run(run);
      return end(null);
    } catch (IOException | RuntimeException | Error e) {
      return end(Fault.of(e));
    }
  }

  void requestStop() {
    run.stop().request();
  }

  /** Halts, since the JVM would otherwise exit with the signal's number even after a clean stop. */
  private void stopOnSignal() {
    requestStop();
    try {
      if (!ended.await(STOP_GRACE.toNanos(), TimeUnit.NANOSECONDS)) {
        log.tell(Code.PROCESS_EVENT, "Leaving the work in hand, which the next start does again.");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    Runtime.getRuntime().halt(end(null));
  }

  /** Records how the process ends. Only the first call counts. */
  synchronized int end(@Nullable Fault fault) {
    if (ended.getCount() > 0) {
      if (fault == null) {
        log.tell(Code.PROCESS_EVENT, "Stopped normally.");
      } else {
        log.fault(fault);
        log.tell(Code.ABENDING, "PROCESS ABENDING.");
        exitStatus = 1;
      }
      FinalCounts.write(
          run.home(),
          run.group().name(),
          run.progress().changeCounters(),
          run.progress().status().startedAt());
      run.progress().ended(fault);
      publish();
      ended.countDown();
    }
    return exitStatus;
  }

  void tickUntilEnded() {
    long operations = 0;
    for (long ticks = 0, quiet = 1; ended.getCount() > 0; ticks++) {
      LockSupport.parkNanos((quiet < TICKS_UNTIL_IDLE ? TICK : IDLE_TICK).toNanos());
      long now = run.progress().changeCounters().operations();
      boolean wasBusy = quiet == 0;
      quiet = now == operations ? quiet + 1 : 0;
      operations = now;
      if (!wasBusy || quiet > 0 || ticks % BUSY_TICKS_PER_STATUS == 0) {
        publish();
      }
      tick();
    }
  }

  private void tick() {
    run.statistics().tick(ZonedDateTime.now(ZoneId.systemDefault()));
    try {
      run.mailbox().serve(run.statistics());
    } catch (IOException | UncheckedIOException e) {
      // The requester times out and reports that itself.
    }
  }

  private synchronized void publish() {
    Status status = run.progress().status();
    if (ended.getCount() > 0
        && !status.equals(published)
        && status.write(run.home(), run.group().name())) {
      published = status;
    }
  }
}
