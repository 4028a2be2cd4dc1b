package io.pgtrail.schema;

import io.pgtrail.model.ColumnType;
import io.pgtrail.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A table as the catalog has it now.
 *
 * @param ancestors the OIDs of the partitioned tables above it
 * @param indexes its valid B-tree indexes without a predicate; the primary key first
 * @param uniqueIndexes how many unique indexes and exclusion constraints of any kind it has, or a
 *     partition at most
 * @param reactsToReplica whether a trigger or rule on it or a partition fires in a replica session
 * @param hasTriggers whether it or a partition has any trigger, rule or foreign key that is enabled
 * @param unlogged whether it or a partition is
 */
public record TableDescription(
    int oid,
    TableName name,
    boolean partitioned,
    Set<Integer> ancestors,
    boolean owned,
    Map<String, ColumnDescription> columns,
    List<Index> indexes,
    int uniqueIndexes,
    boolean reactsToReplica,
    boolean hasTriggers,
    boolean unlogged) {

  /**
   * A column.
   *
   * @param typeWithModifier the base type as SQL, with its length or scale
   * @param alwaysIdentity GENERATED ALWAYS AS IDENTITY, which no UPDATE may set
   * @param signature a hash of its table, name and declared type
   */
  public record ColumnDescription(
      String name,
      ColumnType type,
      String typeWithModifier,
      boolean isDomain,
      boolean notNull,
      boolean hasDefault,
      boolean generated,
      boolean alwaysIdentity,
      long signature) {}

  /**
   * An index.
   *
   * @param equalities for each plain key column in order, the operator that the index knows as
   *     equality
   * @param isKey whether those columns are unique at every moment, and never NULL
   */
  public record Index(Map<String, String> equalities, boolean isKey) {}

  /** The table as a statement's subject. Inheriting tables have changes of their own. */
  public String only() {
    return (partitioned ? "" : "ONLY ") + name.sql();
  }

  /** Whether a row of one can be a row of the other. */
  public boolean overlaps(TableDescription other) {
    return oid == other.oid || ancestors.contains(other.oid) || other.ancestors.contains(oid);
  }

  /** See {@link Catalog#areUnaltered}. */
  public long signature() {
    long sum = 0;
    for (ColumnDescription column : columns.values()) {
      sum += column.signature();
    }
    return sum;
  }
}
