package io.pgtrail.pump;

import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.trail.TrailPosition;
import java.io.Closeable;
import java.io.IOException;

/**
 * A pump's way into one of its trails. The pump's thread uses it, and closes it after any failure.
 */
interface TrailDestination extends Closeable {
  /** How far the trail is durable. Just after opening, that is where the pump has to go on. */
  Wire.Reached durable() throws IOException;

  void append(Event event) throws IOException;

  /**
   * Between transactions: has all so far made durable, which {@link #durable} shows sooner or
   * later.
   */
  void sync(Lsn lsn, TrailPosition position) throws IOException;

  void rollOver() throws IOException;
}
