package io.pgtrail.target.event;

import io.pgtrail.target.format.Message;
import io.pgtrail.trail.TrailPosition;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;

/**
 * One session with a place that takes messages. After an {@link io.pgtrail.model.Outage} it is
 * closed, and a new one asks for the ledger again.
 */
public interface MessageWriter extends Closeable {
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
