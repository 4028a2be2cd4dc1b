package io.pgtrail.runtime.status;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * A group's process as seen from outside.
 *
 * @param pid zero unless it runs
 * @param status the last that any of its processes wrote; null if none has
 */
public record Observed(State state, long pid, @Nullable Status status) {
  public static Observed of(Home home, GroupName group) throws IOException {
    Groups groups = new Groups(home);
    OptionalLong pid = groups.runningPid(group);
    Status status = Status.read(home, group);
    boolean saysAlive =
        status != null && (status.state() == State.RUNNING || status.state() == State.STARTING);
    if (pid.isEmpty() && saysAlive) {
      // It may have started between the two looks.
      pid = groups.runningPid(group);
    }
    if (pid.isPresent()) {
      boolean isItsOwn = status != null && status.pid() == pid.getAsLong() && saysAlive;
      return new Observed(
          isItsOwn ? requireNonNull(status).state() : State.STARTING, pid.getAsLong(), status);
    }
    return new Observed(
        status == null ? State.STOPPED : saysAlive ? State.ABENDED : status.state(), 0, status);
  }

  public boolean isAlive() {
    return state == State.RUNNING || state == State.STARTING;
  }

  /** Why it is ABENDED; null if it is not. */
  public @Nullable String failure() {
    return state != State.ABENDED || status == null
        ? null
        : requireNonNullElse(
            status.failure(),
            "The process ended without a word: it was killed, or its host went down.");
  }
}
