package io.pgtrail.trail;

import io.pgtrail.model.Event;

/** An event, where its record starts, and how many bytes that has. */
public record TrailRecord(Event event, TrailPosition position, int length) {
  /** What has been made of the event, at the same place. */
  public TrailRecord with(Event other) {
    return other == event ? this : new TrailRecord(other, position, length);
  }
}
