package io.pgtrail.support;

/** How {@link Installation#start} runs an Extract or a Replicat. */
public enum Runner {
  /**
   * Each group has a JVM of its own. Kills, signals, STOP, heap limits and environment variables
   * need that.
   */
  PROCESSES,
  /** Each group is a thread of the test's JVM, which saves starting and warming up another. */
  THREADS
}
