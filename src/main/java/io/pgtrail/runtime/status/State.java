package io.pgtrail.runtime.status;

/** A group's state, in GoldenGate's words. */
public enum State {
  STARTING,
  RUNNING,
  STOPPED,
  ABENDED
}
