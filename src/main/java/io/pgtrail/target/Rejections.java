package io.pgtrail.target;

import io.pgtrail.model.Event;

/** Hears from a sink of the changes that are not applied as the source made them. */
public interface Rejections {
  /** Reports a change that has been undone. Throws unless REPERROR lets the batch continue. */
  void reject(Destination destination, Event.Begin transaction, ChangeFailure failure);

  /** Discards a change, as RESOLVECONFLICT has ordered. */
  void discard(MappedChange change, String reason);

  /** Makes the table UNPROVEN, since HANDLECOLLISIONS has skipped this change. */
  void doubt(MappedChange change);
}
