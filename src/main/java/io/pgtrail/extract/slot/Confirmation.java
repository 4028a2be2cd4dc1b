package io.pgtrail.extract.slot;

import io.pgtrail.model.Lsn;
import io.pgtrail.trail.WriteCheckpoint;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Decides how far the slot is confirmed, which lets the source discard its WAL. The Extract's own
 * thread uses it.
 */
public interface Confirmation {
  /** All that is in the trails. */
  Confirmation CAPTURED = WriteCheckpoint::lsn;

  /** Returns the LSN to confirm, which is never past the checkpoint's; null if there is no news. */
  @Nullable Lsn upTo(WriteCheckpoint durable) throws IOException;

  /** Says that all trails have got a heartbeat, which the next checkpoint covers. */
  default void heartbeat(Lsn lsn) {}
}
