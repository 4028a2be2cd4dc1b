package io.pgtrail.config.syntax;

import io.pgtrail.model.TableName;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** {@code [database.]schema.table}, each part with wildcards. */
public record TablePattern(NamePattern database, NamePattern schema, NamePattern table) {
  /** Returns the one table that matches, or null if there is a wildcard. */
  public @Nullable TableName exactName() {
    String exactSchema = schema.exact();
    String exactTable = table.exact();
    return exactSchema == null || exactTable == null
        ? null
        : new TableName(exactSchema, exactTable);
  }

  public boolean matches(TableName name) {
    return schema.matches(name.schema()) && table.matches(name.name());
  }

  /** Whether it matches a table, or a partitioned table above it. */
  public boolean matchesAny(List<TableName> lineage) {
    return lineage.stream().anyMatch(this::matches);
  }

  @Override
  public String toString() {
    return schema + "." + table;
  }
}
