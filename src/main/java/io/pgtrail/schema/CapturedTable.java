package io.pgtrail.schema;

import io.pgtrail.model.TableDefinition;
import io.pgtrail.postgres.SourceTable;
import org.jspecify.annotations.Nullable;

/**
 * A table as the stream would describe it now.
 *
 * @param table the one whose name the changes come under; a partitioned one stands for its
 *     partitions
 * @param rowFilter the publication's condition, as SQL; null if it takes every row
 */
public record CapturedTable(
    SourceTable table,
    TableDefinition definition,
    @Nullable String rowFilter,
    Published published) {}
