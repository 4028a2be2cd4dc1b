package io.pgtrail.target;

import io.pgtrail.model.Event;
import io.pgtrail.model.RowChange;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;

/**
 * A row change on its way to one target table.
 *
 * @param original the record before mapping
 * @param isSole whether no other table gets anything of that record, now or from a load's cursor
 */
public record MappedChange(
    RowChange change,
    TrailRecord original,
    Event.Begin transaction,
    Destination destination,
    boolean isSole) {
  public MappedChange with(RowChange other) {
    return new MappedChange(other, original, transaction, destination, isSole);
  }

  public TrailPosition position() {
    return original.position();
  }
}
