package io.pgtrail.change;

/** A published column of a source table; {@code key} if it is part of the replica identity. */
public record Column(String name, boolean key, ColumnType type) {}
