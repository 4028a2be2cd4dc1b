package io.pgtrail.process;

/** A group's state, in GoldenGate's words. */
public enum State {
  STARTING,
  RUNNING,
  STOPPED,
  ABENDED
}
