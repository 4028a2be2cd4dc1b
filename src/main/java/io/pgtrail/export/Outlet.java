package io.pgtrail.export;

import io.pgtrail.format.Message;
import io.pgtrail.trail.TrailPosition;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;

/**
 * One session with a place that takes messages. After an {@link io.pgtrail.fault.Outage} it is
 * closed, and a new one asks for the ledger again.
 */
interface Outlet extends Closeable {
  /** Shuts out other writers, undoes what was not committed, and returns what was. */
  Ledger resume() throws IOException;

  /**
   * Takes the messages of the event at this position.
   *
   * @throws Refusal before it has taken any of them
   */
  void write(List<Message> messages, TrailPosition position) throws IOException;

  /** Makes all that was written durable, together with the ledger. */
  void commit(Ledger ledger) throws IOException;

  void rollBack() throws IOException;
}
