package io.pgtrail.trail;

import io.pgtrail.model.Event;

/** An event, where its record starts, and how many bytes that has. */
public record TrailRecord(Event event, TrailPosition position, int length) {
  /** Returns a record of another event, such as a mapped one, at the same position. */
  public TrailRecord with(Event other) {
    return other == event ? this : new TrailRecord(other, position, length);
  }
}
