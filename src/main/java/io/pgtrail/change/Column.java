package io.pgtrail.change;

import java.util.Set;

/** A column of a table in the stream; {@code key} if changes carry its old value. */
public record Column(String name, boolean key, ColumnType type, Set<Trait> traits) {
  /** What TABLE or MAP have made of a column. The trail stores them in this order. */
  public enum Trait {
    /** Named by KEYCOLS. */
    DECLARED_KEY,
    /** Not a column of the table, but a value of TOKENS that travels with each row. */
    TOKEN,
    /** It depends on more than the row, such as the time, so no comparison can check it. */
    UNREPEATABLE,
    /** The same in every row. */
    CONSTANT,
    /** Named in a COLMAP. */
    EXPLICIT
  }

  public Column(String name, boolean key, ColumnType type) {
    this(name, key, type, Set.of());
  }

  public boolean is(Trait trait) {
    return traits.contains(trait);
  }
}
