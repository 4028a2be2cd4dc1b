package io.pgtrail.target;

import io.pgtrail.model.Event;
import io.pgtrail.model.RowChange;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;

/**
 * A row change on its way to one target table.
 *
 * @param original as the trail has it
 * @param isSole whether no other table gets anything of that record, now or from a load's cursor
 */
public record MappedChange(
    RowChange change,
    TrailRecord original,
    Event.Begin transaction,
    Destination destination,
    boolean isSole) {
  /** What is applied in its place. */
  public MappedChange with(RowChange other) {
    return new MappedChange(other, original, transaction, destination, isSole);
  }

  public TrailPosition position() {
    return original.position();
  }
}
