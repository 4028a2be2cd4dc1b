package io.pgtrail.runtime;

import io.pgtrail.runtime.concurrent.StopSignal;
import io.pgtrail.runtime.status.Progress;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Waits for the trail that a group reads. Each method returns null if the group is stopped first.
 */
public record InputTrail(Trail trail, Progress progress, StopSignal stop) {
  private static final Duration WAIT = Duration.ofMillis(20);

  /** Gets something that may not be there yet. */
  @FunctionalInterface
  public interface Attempt<T> {
    @Nullable T get() throws IOException;
  }

  /** Tries until it gets something, and shows {@code what} it waits for meanwhile. */
  public <T> @Nullable T await(String what, Attempt<T> attempt) throws IOException {
    boolean waited = false;
    while (!stop.isRequested()) {
      T found = attempt.get();
      if (found != null) {
        if (waited) {
          progress.waitingFor(null);
        }
        return found;
      }
      waited = true;
      progress.working();
      progress.waitingFor(what);
      stop.pause(WAIT);
    }
    return null;
  }

  public @Nullable TrailHeader awaitHeader() throws IOException {
    return await(
        "The first file of trail " + trail + ". Has its writer been started?",
        () -> TrailReader.currentHeader(trail));
  }

  /** Opens a reader once the trail is durable up to the position. */
  public @Nullable TrailReader awaitReader(TrailPosition position) throws IOException {
    return await(
        "Trail %s to reach the checkpoint at %s. Its writer restores its end when it starts."
            .formatted(trail, trail.describe(position)),
        () -> TrailReader.open(trail, position));
  }
}
