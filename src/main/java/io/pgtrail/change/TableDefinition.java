package io.pgtrail.change;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A source table as it was when the changes that refer to it were made.
 *
 * @param ancestors for a partition, the partitioned tables above it, nearest first
 */
public record TableDefinition(
    int oid,
    TableName name,
    List<TableName> ancestors,
    ReplicaIdentity identity,
    List<Column> columns) {

  /** The table's own name, then those of its ancestors. */
  public List<TableName> lineage() {
    return Stream.concat(Stream.of(name), ancestors.stream()).toList();
  }

  // Definitions are looked up for every row, and the generated method would walk all columns.
  @Override
  public int hashCode() {
    return oid;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return this == other
        || (other instanceof TableDefinition that
            && oid == that.oid
            && name.equals(that.name)
            && ancestors.equals(that.ancestors)
            && identity == that.identity
            && columns.equals(that.columns));
  }
}
