package io.pgtrail.target;

import io.pgtrail.model.Event;

/** Hears from a sink of the changes that are not applied as the source made them. */
public interface Rejections {
  /**
   * The change has left no trace. It throws the failure, unless REPERROR deals with the change
   * alone.
   */
  void reject(Destination destination, Event.Begin transaction, ChangeFailure failure);

  /** For a change that a conflict rule says to discard. */
  void discard(MappedChange change, String reason);

  /**
   * For a change that a collision rule has passed over, so that its table may differ from now on.
   */
  void doubt(MappedChange change);
}
