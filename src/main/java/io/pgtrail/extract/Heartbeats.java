package io.pgtrail.extract;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.concurrent.Daemons;
import java.sql.SQLException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/**
 * Samples the source's clock together with the end of its WAL. Once decoding has passed that end,
 * the trail is complete up to that time, however quiet the captured tables are. Another thread
 * takes the samples, so that no change waits for their round trip.
 */
final class Heartbeats {
  static final Executor THREADS = Executors.newCachedThreadPool(Daemons.named("heartbeats"));

  private record Sampled(Instant asked, WalSample answer) {}

  private final Sql.Work<WalSample> source;
  private final Clock clock;
  private final Executor sampler;
  private @Nullable Future<Sampled> pending;

  /**
   * Under steady lag decoding never passes the latest sample, so the oldest is kept too, or no
   * heartbeat would be written.
   */
  private Event.@Nullable Heartbeat oldest;

  private Event.@Nullable Heartbeat latest;
  private Duration clockDifference = Duration.ZERO;

  Heartbeats(Sql.Work<WalSample> source, Clock clock, Executor sampler) {
    this.sampler = sampler;
    this.source = source;
    this.clock = clock;
  }

  /**
   * Asks for a sample, unless one is under way. It waits for the first, which gives the clocks'
   * difference.
   */
  void sample() throws SQLException {
    if (pending == null) {
      FutureTask<Sampled> task = new FutureTask<>(() -> new Sampled(clock.instant(), source.run()));
      pending = task;
      sampler.execute(task);
      if (latest == null) {
        collect(task);
      }
    }
  }

  /** Whether {@link #takePassed} has a sample to collect, now or soon. */
  boolean isSampling() {
    return pending != null;
  }

  private void collect(Future<Sampled> task) throws SQLException {
    pending = null;
    Sampled sampled = Sql.resultOf(task);
    WalSample sample = sampled.answer();
    clockDifference = Duration.between(sample.sourceNow(), sampled.asked());
    latest =
        new Event.Heartbeat(
            sample.walEnd(), sample.completeThrough(), onOurClock(sample.completeThrough()));
    oldest = requireNonNullElse(oldest, latest);
  }

  /** Returns the newest sample that decoding has passed, or null. No sample is returned twice. */
  Event.@Nullable Heartbeat takePassed(Lsn decoded) throws SQLException {
    if (pending != null && pending.isDone()) {
      collect(pending);
    }
    if (oldest == null || latest == null || oldest.lsn().isAfter(decoded)) {
      return null;
    }
    boolean caughtUp = !latest.lsn().isAfter(decoded);
    Event.Heartbeat passed = caughtUp ? latest : oldest;
    oldest = caughtUp ? null : latest;
    return new Event.Heartbeat(decoded, passed.sourceTime(), passed.captureTime());
  }

  /** Converts a source time to this host's clock, so that clock skew is not reported as lag. */
  Instant onOurClock(Instant sourceTime) {
    return sourceTime.plus(clockDifference);
  }

  /** Returns how long ago a moment on the source's clock was. */
  Duration ageOf(Instant sourceTime) {
    return Duration.ofMillis(
        clock.millis() - clockDifference.toMillis() - sourceTime.toEpochMilli());
  }
}
