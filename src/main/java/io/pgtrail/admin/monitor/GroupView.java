package io.pgtrail.admin.monitor;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.migrate.TaskLog;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.Lag;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.runtime.status.Progress;
import io.pgtrail.runtime.status.State;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.target.state.TableSummary;
import io.pgtrail.trail.TrailPosition;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a group stands. A component is null if the group has no such thing, or none yet.
 *
 * @param lagSeconds see {@link Lag}; unless {@code lagKnown}, only the least that it can be
 * @param completeThrough it has dealt with all that the source committed before this
 * @param willBegin where it has been sent, until it has obeyed
 * @param tables how many of a Replicat's tables are in each state
 * @param tasks the last outcome of each kind
 * @param delaySeconds its DEFERAPPLYINTERVAL, which the lag does not count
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
    @Nullable String failure,
    boolean lagKnown,
    @Nullable TableSummary tables,
    List<TaskLog.Outcome> tasks,
    @Nullable Long delaySeconds) {
  /** {@code starvedBy} says why a group that has read all of its trail lags all the same. */
  static GroupView of(
      Home home, Group group, Observed seen, @Nullable String starvedBy, Instant now)
      throws IOException {
    // A group that has never run has an empty status.
    Status status = seen.status() != null ? seen.status() : new Progress(null).status();
    Duration lag = Lag.of(home, group, seen, now);
    long lagSeconds = (lag != null ? lag : Lag.atLeast(home, group, seen, now)).toSeconds();
    TableSummary tables =
        group.kind() == GroupKind.REPLICAT ? TableSummary.read(home, group.name()) : null;
    TaskLog.Stored tasks = TaskLog.read(home, group.name());
    List<String> warnings = new ArrayList<>(tables != null ? tables.warnings() : status.warnings());
    warnings.addAll(tasks.warnings());
    Instant lastStarted = seen.status() == null ? null : status.startedAt();
    Instant checkpointAt =
        requireNonNullElse(status.checkpointAt(), requireNonNullElse(lastStarted, group.added()));
    return new GroupView(
        group.kind(),
        group.name(),
        seen.state(),
        seen.isAlive() ? seen.pid() : null,
        group.added(),
        lastStarted,
        lagSeconds,
        Math.max(0, Duration.between(checkpointAt, now).toSeconds()),
        status.completeThrough(),
        status.lsn(),
        group.input(),
        status.position(),
        seen.isAlive() && status.atEnd(),
        !seen.isAlive() ? null : status.waitingFor() != null ? status.waitingFor() : starvedBy,
        group.start() == null ? null : group.start().describe(),
        warnings,
        seen.failure(),
        lag != null,
        tables,
        tasks.outcomes(),
        status.delay() == null ? null : status.delay().toSeconds());
  }

  public String title() {
    return Group.title(kind, name);
  }
}
