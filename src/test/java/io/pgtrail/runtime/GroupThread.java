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
import io.pgtrail.runtime.log.Log;
import io.pgtrail.runtime.status.Status;
import java.io.IOException;
import java.io.PrintStream;
import java.time.Duration;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Runs a group's stage on a thread of this JVM, with the lock, report, status file and mailbox that
 * {@link GroupProcess} gives it, so that the shell sees an ordinary group. GroupProcess itself
 * cannot be used here, since it takes over the JVM's signals and halts the JVM when it ends.
 */
public final class GroupThread {
  private static final Duration TICK = Duration.ofMillis(50);

  private final GroupRun run;
  private final Log log;
  private final ExclusiveLock lock;
  private final AtomicReference<Fault> failure = new AtomicReference<>();
  private final CompletableFuture<Integer> exitStatus = new CompletableFuture<>();
  private Status published;

  private GroupThread(GroupRun run, Log log, ExclusiveLock lock) {
    this.run = run;
    this.log = log;
    this.lock = lock;
  }

  /** Throws if the group does not exist or runs already. It closes {@code console} when it ends. */
  public static GroupThread start(
      Home home, GroupKind kind, GroupName name, GroupProcess.Stage stage, PrintStream console)
      throws IOException {
    Groups groups = new Groups(home);
    Group group = groups.require(kind, name);
    Log log = new Log(home, group.title());
    log.alsoTo(console, false);
    ExclusiveLock lock = groups.lock(name);
    log.beginReport(home.reportFile(name, "rpt"));
    GroupThread started =
        new GroupThread(GroupRun.of(home, group, log, Status.read(home, name)), log, lock);
    started.serveStatistics();
    started.publish();
    Daemons.start(name + " supervisor", () -> started.supervise(stage, console));
    return started;
  }

  public void requestStop() {
    run.stop().request();
  }

  /** Completes with the exit status that a process would have, once the group's lock is free. */
  public CompletableFuture<Integer> exitStatus() {
    return exitStatus;
  }

  private void serveStatistics() {
    run.mailbox()
        .on(
            "STATS",
            argument -> {
              Mailbox.Reply reply = Mailbox.Reply.of(run.statistics().entries());
              if (argument.equals("RESET")) {
                run.statistics().reset();
              }
              return reply;
            });
    run.mailbox()
        .on(
            "REPORT",
            unused -> {
              run.statistics().report();
              return Mailbox.Reply.of("Request processed.");
            });
  }

  private void supervise(GroupProcess.Stage stage, PrintStream console) {
    try (lock;
        console) {
      Thread thread = new Thread(new StageThreads(), () -> work(stage), run.group().name().value());
      thread.start();
      while (thread.isAlive()) {
        thread.join(TICK.toMillis());
        publish();
        run.statistics().tick(ZonedDateTime.now(ZoneId.systemDefault()));
        run.mailbox().serve();
      }
      end(failure.get());
    } catch (IOException | InterruptedException | RuntimeException e) {
      exitStatus.completeExceptionally(e);
    } finally {
      // No process exit ends the stage's other threads here.
      requestStop();
    }
    exitStatus.complete(failure.get() == null ? 0 : 1);
  }

  private void work(GroupProcess.Stage stage) {
    try {
      stage.run(run);
    } catch (IOException e) {
      abend(e);
    }
  }

  private void abend(Throwable cause) {
    failure.compareAndSet(null, Fault.of(cause));
    requestStop();
  }

  private void end(Fault fault) throws IOException {
    if (fault == null) {
      log.tell(Code.PROCESS_EVENT, "Stopped normally.");
    } else {
      log.fault(fault);
      log.tell(Code.ABENDING, "PROCESS ABENDING.");
    }
    run.progress().ended(fault);
    publish();
  }

  private void publish() throws IOException {
    Status status = run.progress().status();
    if (!status.equals(published)) {
      status.write(run.home(), run.group().name());
      published = status;
    }
  }

  /** The death of any thread that the stage has started abends the group, as it does a process. */
  private final class StageThreads extends ThreadGroup {
    StageThreads() {
      super(run.group().title());
    }

    @Override
    public void uncaughtException(Thread thread, Throwable cause) {
      abend(cause);
    }
  }
}
