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
import io.pgtrail.runtime.status.State;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.target.state.TableSummary;
import io.pgtrail.trail.TrailPosition;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How a group stands. Null is what it has not got, or not yet.
 *
 * @param lagSeconds see {@link Lag}; unless {@code lagKnown}, only the least that it can be
 * @param completeThrough it has dealt with all that the source committed before this
 * @param willBegin where it has been sent, until it has obeyed
 * @param tables how many of a Replicat's tables are in each state
 * @param tasks the last outcome of each kind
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
    List<TaskLog.Outcome> tasks) {

  /** {@code starvedBy} says why a group that has read all of its trail lags all the same. */
  static GroupView of(
      Home home, Group group, Observed seen, @Nullable String starvedBy, Instant now)
      throws IOException {
    Status status = seen.status();
    Long pid = seen.isAlive() ? seen.pid() : null;
    String willBegin = group.start() == null ? null : group.start().describe();
    Duration lag = Lag.of(home, group, seen, now);
    long lagSeconds = (lag != null ? lag : Lag.atLeast(home, group, seen, now)).toSeconds();
    TableSummary tables =
        group.kind() == GroupKind.REPLICAT ? TableSummary.read(home, group.name()) : null;
    TaskLog.Stored tasks = TaskLog.read(home, group.name());
    List<String> warnings =
        Stream.concat(
                (tables != null
                        ? tables.warnings()
                        : status != null ? status.warnings() : List.<String>of())
                    .stream(),
                tasks.warnings().stream())
            .toList();
    if (status == null) {
      return new GroupView(
          group.kind(),
          group.name(),
          seen.state(),
          pid,
          group.added(),
          null,
          lagSeconds,
          seconds(group.added(), now),
          null,
          null,
          group.input(),
          null,
          false,
          null,
          willBegin,
          warnings,
          null,
          lag != null,
          tables,
          tasks.outcomes());
    }
    return new GroupView(
        group.kind(),
        group.name(),
        seen.state(),
        pid,
        group.added(),
        status.startedAt(),
        lagSeconds,
        seconds(requireNonNullElse(status.checkpointAt(), status.startedAt()), now),
        status.completeThrough(),
        status.lsn(),
        group.input(),
        status.position(),
        seen.isAlive() && status.atEnd(),
        !seen.isAlive() ? null : status.waitingFor() != null ? status.waitingFor() : starvedBy,
        willBegin,
        warnings,
        seen.failure(),
        lag != null,
        tables,
        tasks.outcomes());
  }

  private static long seconds(Instant from, Instant to) {
    return Math.max(0, Duration.between(from, to).toSeconds());
  }

  public String title() {
    return Group.title(kind, name);
  }
}
