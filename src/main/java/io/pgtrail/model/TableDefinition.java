package io.pgtrail.model;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A source table as it was when the changes that refer to it were made.
 *
 * @param ancestors for a partition, the partitioned tables above it, nearest first
 * @param rules those of the publication and the TABLE statements that its rows have passed
 */
public record TableDefinition(
    int oid,
    TableName name,
    List<TableName> ancestors,
    ReplicaIdentity identity,
    List<Column> columns,
    RuleDigest rules) {
  /** For a table whose rows have passed no rule. */
  public TableDefinition(
      int oid,
      TableName name,
      List<TableName> ancestors,
      ReplicaIdentity identity,
      List<Column> columns) {
    this(oid, name, ancestors, identity, columns, RuleDigest.NONE);
  }

  /** For a table of which only the names are known. */
  public static TableDefinition named(int oid, List<TableName> lineage) {
    return new TableDefinition(
        oid,
        lineage.get(0),
        lineage.subList(1, lineage.size()),
        ReplicaIdentity.NOTHING,
        List.of());
  }

  /** The table as it is once its rows have passed these rules too. */
  public TableDefinition after(RuleDigest more) {
    return new TableDefinition(oid, name, ancestors, identity, columns, rules.plus(more));
  }

  /** The table's own name, then those of its ancestors. */
  public List<TableName> lineage() {
    return name.lineage(ancestors);
  }

  /**
   * A row's values by column name, for people: null for NULL, and without those that were not sent.
   */
  Map<String, @Nullable String> valuesOf(Row row, boolean keyOnly) {
    Map<String, @Nullable String> values = new LinkedHashMap<>();
    for (int column = 0; column < columns.size(); column++) {
      if (!row.isUnchanged(column) && (!keyOnly || columns.get(column).key())) {
        values.put(columns.get(column).name(), row.text(column));
      }
    }
    return values;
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
            && columns.equals(that.columns)
            && rules.equals(that.rules));
  }
}
