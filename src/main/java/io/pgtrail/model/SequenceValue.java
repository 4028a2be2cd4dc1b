package io.pgtrail.model;

import org.jspecify.annotations.Nullable;

/**
 * Where a sequence stands.
 *
 * @param table the one whose column owns it; null if it stands alone
 * @param column that column; empty if there is none
 */
public record SequenceValue(
    TableName name,
    @Nullable TableName table,
    String column,
    long start,
    long increment,
    long lastValue,
    boolean isCalled) {}
