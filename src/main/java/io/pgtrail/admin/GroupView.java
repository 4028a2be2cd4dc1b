package io.pgtrail.admin;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.change.Lsn;
import io.pgtrail.home.Group;
import io.pgtrail.home.GroupKind;
import io.pgtrail.home.GroupName;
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
 * @param lagSeconds the age of the oldest commit that it may not have dealt with. It grows while a
 *     running group is stuck, and stands still once the group has stopped
 * @param completeThrough it has dealt with all that the source committed before this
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
    List<String> warnings,
    @Nullable String failure) {

  static GroupView of(Group group, Observed seen, Instant now) {
    Status status = seen.status();
    if (status == null) {
      return new GroupView(
          group.kind(),
          group.name(),
          seen.state(),
          seen.isAlive() ? seen.pid() : null,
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
          List.of(),
          null);
    }
    Instant checkpointAt = requireNonNullElse(status.checkpointAt(), status.startedAt());
    long lag =
        seconds(
            requireNonNullElse(status.completeThrough(), status.startedAt()),
            seen.isAlive() ? now : checkpointAt);
    return new GroupView(
        group.kind(),
        group.name(),
        seen.state(),
        seen.isAlive() ? seen.pid() : null,
        group.added(),
        status.startedAt(),
        lag,
        seconds(checkpointAt, now),
        status.completeThrough(),
        status.lsn(),
        group.input(),
        status.position(),
        seen.isAlive() && status.atEnd(),
        seen.isAlive() ? status.waitingFor() : null,
        status.warnings(),
        seen.failure());
  }

  private static long seconds(Instant from, Instant to) {
    return Math.max(0, Duration.between(from, to).toSeconds());
  }

  public String title() {
    return kind + " " + name;
  }
}
