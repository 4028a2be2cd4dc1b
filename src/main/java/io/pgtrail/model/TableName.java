package io.pgtrail.model;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A schema and a name, exactly as the catalog spells them. */
public record TableName(String schema, String name) {
  public String sql() {
    return Identifiers.quote(schema) + "." + Identifiers.quote(name);
  }

  /** Returns this name, then those of the table's ancestors. */
  public List<TableName> lineage(List<TableName> ancestors) {
    return ancestors.isEmpty()
        ? List.of(this)
        : Stream.concat(Stream.of(this), ancestors.stream()).toList();
  }

  @Override
  public String toString() {
    return Identifiers.display(schema) + "." + Identifiers.display(name);
  }

  // Names are compared for every row, and the generated methods are slow until they are optimized.
  @Override
  public int hashCode() {
    return 31 * schema.hashCode() + name.hashCode();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof TableName that && name.equals(that.name) && schema.equals(that.schema);
  }
}
