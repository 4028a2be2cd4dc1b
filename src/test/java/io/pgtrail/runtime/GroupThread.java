package io.pgtrail.runtime;

import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.log.Log;
import java.io.IOException;
import java.io.PrintStream;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/**
 * Runs a {@link GroupProcess} on threads of this JVM, so that the shell sees an ordinary group. It
 * leaves out only the part that takes over the JVM's signals and halts the JVM.
 */
public final class GroupThread {
  private final GroupProcess process;
  private final CompletableFuture<Integer> exitStatus = new CompletableFuture<>();

  private GroupThread(GroupProcess process) {
    this.process = process;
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
    GroupThread started = new GroupThread(new GroupProcess(home, group, log));
    started.process.begin();
    Daemons.start(name + " ticker", () -> started.supervise(name, stage, lock, console));
    return started;
  }

  public void requestStop() {
    process.requestStop();
  }

  /** Completes with the exit status that a process would have, once the group's lock is free. */
  public CompletableFuture<Integer> exitStatus() {
    return exitStatus;
  }

  private void supervise(
      GroupName name, GroupProcess.Stage stage, ExclusiveLock lock, PrintStream console) {
    Thread ticker = Thread.currentThread();
    try (lock;
        console) {
      Runnable work =
          () -> {
            process.work(stage);
            LockSupport.unpark(ticker);
          };
      Thread thread = new Thread(new StageThreads(name), work, name.value());
      thread.start();
      process.tickUntilEnded();
      thread.join();
    } catch (IOException | InterruptedException | RuntimeException e) {
      exitStatus.completeExceptionally(e);
    } finally {
      // No process exit ends the stage's other threads here.
      requestStop();
    }
    if (!exitStatus.isDone()) {
      exitStatus.complete(process.end(null));
    }
  }

  /** The death of any thread that the stage has started abends the group, as it does a process. */
  private final class StageThreads extends ThreadGroup {
    StageThreads(GroupName name) {
      super(name.value());
    }

    @Override
    public void uncaughtException(Thread thread, Throwable cause) {
      process.end(Fault.of(cause));
      requestStop();
    }
  }
}
