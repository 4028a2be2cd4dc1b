package io.pgtrail.model;

/**
 * A column's type, with any domain resolved to the type under it.
 *
 * @param oid means the same on every server only for built-in types
 * @param modifier PostgreSQL's typmod: length, precision or scale; -1 for none
 * @param name as {@code format_type} writes it, without the modifier
 */
public record ColumnType(int oid, int modifier, String name) {}
