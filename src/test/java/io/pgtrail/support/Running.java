package io.pgtrail.support;

import io.pgtrail.runtime.GroupThread;
import java.nio.file.Path;

/** A group or a command that an {@link Installation} has started in the foreground. */
sealed interface Running {
  /** Returns the exit status, once it has ended. */
  int exitStatus();

  /** Asks for a clean stop, and does not wait for it. */
  void requestStop();

  /** Ends it in the quickest way that there is, and does not wait for that. */
  void discard();

  /** Fails for a thread, so that no test takes a clean stop for a kill. */
  Process process();

  boolean isAlive();

  /** Says where its threads are, for a test that has waited in vain. */
  default String threads() {
    return "";
  }

  /** A JVM of its own, behind the launch script. */
  record AsProcess(Process process) implements Running {
    @Override
    public boolean isAlive() {
      return process.isAlive();
    }

    @Override
    public int exitStatus() {
      return process.exitValue();
    }

    @Override
    public String threads() {
      return Ran.of(
              new ProcessBuilder(
                  Path.of(System.getProperty("java.home"), "bin", "jcmd").toString(),
                  Long.toString(process.pid()),
                  "Thread.print"),
              "")
          .output();
    }

    @Override
    public void requestStop() {
      process.destroy();
    }

    @Override
    public void discard() {
      process.destroyForcibly();
    }
  }

  /** A thread of this JVM. */
  record AsThread(GroupThread thread) implements Running {
    @Override
    public boolean isAlive() {
      return !thread.exitStatus().isDone();
    }

    @Override
    public int exitStatus() {
      return thread.exitStatus().join();
    }

    @Override
    public void requestStop() {
      thread.requestStop();
    }

    @Override
    public void discard() {
      thread.requestStop();
    }

    @Override
    public Process process() {
      throw new AssertionError("This test needs a real process: give it @GroupsRunAs(PROCESSES).");
    }
  }
}
