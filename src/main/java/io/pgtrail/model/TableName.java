package io.pgtrail.model;

/** A schema and a name, exactly as the catalog spells them. */
public record TableName(String schema, String name) {
  public String sql() {
    return Identifiers.quote(schema) + "." + Identifiers.quote(name);
  }

  @Override
  public String toString() {
    return Identifiers.display(schema) + "." + Identifiers.display(name);
  }
}
