package io.pgtrail.runtime.concurrent;

/** Something to do if Ctrl-C or SIGTERM ends the process before this is closed. */
public final class AtExit implements AutoCloseable {
  private final Thread hook;

  public AtExit(Runnable action) {
    hook = new Thread(action, "at-exit");
    Runtime.getRuntime().addShutdownHook(hook);
  }

  @Override
  public void close() {
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException alreadyEnding) {
      // The JVM is already exiting, so the hook runs.
    }
  }
}
