package io.pgtrail.admin;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.change.Lsn;
import io.pgtrail.home.Group;
import io.pgtrail.home.GroupKind;
import io.pgtrail.home.GroupName;
import io.pgtrail.process.Lag;
import io.pgtrail.process.Observed;
import io.pgtrail.process.State;
import io.pgtrail.process.Status;
import io.pgtrail.trail.TrailPosition;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a group stands. Null is what it has not got, or not yet.
 *
 * @param lagSeconds see {@link Lag}
 * @param completeThrough it has dealt with all that the source committed before this
 * @param willBegin where it has been sent, until it has obeyed
 */
public record GroupView(
    GroupKind kind,
    GroupName name,
    State state,
    @Nullable Long pid,
    Instant added,
    @Nullable Instant lastStarted,
    long lagSeconds,
    long secondsSinceCheckpoint,
    @Nullable Instant completeThrough,
    @Nullable Lsn lsn,
    @Nullable String trail,
    @Nullable TrailPosition position,
    boolean atEnd,
    @Nullable String waitingFor,
    @Nullable String willBegin,
    List<String> warnings,
    @Nullable String failure) {

  /** {@code starvedBy} says why a group that has read all of its trail lags all the same. */
  static GroupView of(Group group, Observed seen, @Nullable String starvedBy, Instant now) {
    Status status = seen.status();
    Long pid = seen.isAlive() ? seen.pid() : null;
    String willBegin = group.start() == null ? null : group.start().describe();
    if (status == null) {
      return new GroupView(
          group.kind(),
          group.name(),
          seen.state(),
          pid,
          group.added(),
          null,
          0,
          seconds(group.added(), now),
          null,
          null,
          group.input(),
          null,
          false,
          null,
          willBegin,
          List.of(),
          null);
    }
    return new GroupView(
        group.kind(),
        group.name(),
        seen.state(),
        pid,
        group.added(),
        status.startedAt(),
        group.kind() == GroupKind.MANAGER ? 0 : Lag.of(seen, now).toSeconds(),
        seconds(requireNonNullElse(status.checkpointAt(), status.startedAt()), now),
        status.completeThrough(),
        status.lsn(),
        group.input(),
        status.position(),
        seen.isAlive() && status.atEnd(),
        !seen.isAlive() ? null : status.waitingFor() != null ? status.waitingFor() : starvedBy,
        willBegin,
        status.warnings(),
        seen.failure());
  }

  private static long seconds(Instant from, Instant to) {
    return Math.max(0, Duration.between(from, to).toSeconds());
  }

  public String title() {
    return Group.title(kind, name);
  }
}
