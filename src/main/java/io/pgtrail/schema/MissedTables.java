package io.pgtrail.schema;

import io.pgtrail.model.Fault;
import io.pgtrail.postgres.SourceTable;
import java.util.List;

/**
 * Something that TABLE asks for and the stream does not bring, with the source's tables that it is
 * about, if there are any.
 */
public record MissedTables(Fault fault, List<SourceTable> tables) {}
