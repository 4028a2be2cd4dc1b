package io.pgtrail.pump;

import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.trail.TrailPosition;
import java.io.Closeable;
import java.io.IOException;

/**
 * One of the trails that a pump writes. Only the pump's thread uses it, and closes it after any
 * failure.
 */
interface TrailDestination extends Closeable {
  /**
   * Returns how far the trail is durable. Just after opening, that is where the pump has to resume.
   */
  Wire.Reached durable() throws IOException;

  void append(Event event) throws IOException;

  /**
   * Asks for all that was appended to be made durable, which {@link #durable} reports when it is
   * done. Call it only between transactions.
   */
  void sync(Lsn lsn, TrailPosition position) throws IOException;

  void rollOver() throws IOException;
}
