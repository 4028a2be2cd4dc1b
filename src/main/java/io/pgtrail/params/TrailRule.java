package io.pgtrail.params;

import org.jspecify.annotations.Nullable;

/**
 * An EXTTRAIL or RMTTRAIL line.
 *
 * @param host null for a trail of this home
 */
public record TrailRule(Location location, String path, @Nullable RemoteHost host) {}
