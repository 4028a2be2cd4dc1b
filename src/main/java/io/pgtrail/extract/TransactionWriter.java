package io.pgtrail.extract;

import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.model.Event;
import io.pgtrail.model.SequenceValue;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;

/** Appends what {@link CaptureLoop} reads to the trails. It makes nothing durable. */
interface TransactionWriter {
  /** Whether a transaction has begun and has not yet committed. */
  boolean inTransaction();

  void begin(SourceMessage.Begin begin) throws IOException;

  /** Takes any message other than a keepalive, a begin or a commit. */
  void content(SourceMessage message) throws IOException, SQLException;

  /** Returns whether any trail has received the transaction. */
  boolean commit(SourceMessage.Commit commit) throws IOException;

  /** Appends a heartbeat, which may stand only between transactions. */
  boolean heartbeat(Event.Heartbeat heartbeat) throws IOException;

  /** Appends sequence values as a transaction of their own, at the heartbeat's LSN. */
  void sequences(List<SequenceValue> values, Event.Heartbeat at) throws IOException;
}
