package io.pgtrail.model;

import org.jspecify.annotations.Nullable;

/** A failure that may pass by itself, such as a restarting server: running groups try again. */
public final class Outage extends Fault {
  public Outage(Code code, String problem, String remedy) {
    super(code, problem, remedy);
  }

  public Outage(Code code, String problem, String remedy, @Nullable Throwable cause) {
    super(code, problem, remedy, cause);
  }
}
