package io.pgtrail.trail;

import io.pgtrail.change.Event;

/** An event, where its record starts, and how many bytes that has. */
public record TrailRecord(Event event, TrailPosition position, int length) {}
