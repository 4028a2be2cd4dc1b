package io.pgtrail.process;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;

/** How far a group is behind its source. */
public final class Lag {
  private Lag() {}

  /**
   * The age of the oldest commit that the group may not have dealt with. It grows while a running
   * group is stuck, and stands still once the group has stopped.
   */
  public static Duration of(Observed seen, Instant now) {
    Status status = seen.status();
    if (status == null) {
      return Duration.ZERO;
    }
    Instant until =
        seen.isAlive() ? now : requireNonNullElse(status.checkpointAt(), status.startedAt());
    Duration lag =
        Duration.between(requireNonNullElse(status.completeThrough(), status.startedAt()), until);
    return lag.isNegative() ? Duration.ZERO : lag;
  }
}
