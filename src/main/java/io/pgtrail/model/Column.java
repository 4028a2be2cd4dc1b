package io.pgtrail.model;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A column of a table in the stream.
 *
 * @param key whether changes carry its old value
 * @param declaredType as the table has it: with its modifier, or the name of its domain
 */
public record Column(
    String name,
    boolean key,
    ColumnType type,
    Set<Trait> traits,
    String declaredType,
    @Nullable KeyPart keyPart) {

  /**
   * A column's part in the primary key, or else in the unique index whose name comes first.
   *
   * @param position from 1, in the order of that index
   * @param defaultExpression empty if the column has no default
   */
  public record KeyPart(int position, String defaultExpression) {}

  /** What else is known of a column. The trail stores them in this order. */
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
    EXPLICIT,
    /** By the source's catalog when the table was described, which can be after the change. */
    NOT_NULL,
    /** Likewise. */
    PRIMARY_KEY
  }

  public Column(String name, boolean key, ColumnType type) {
    this(name, key, type, Set.of());
  }

  public Column(String name, boolean key, ColumnType type, Set<Trait> traits) {
    this(name, key, type, traits, type.name());
  }

  public Column(String name, boolean key, ColumnType type, Set<Trait> traits, String declaredType) {
    this(name, key, type, traits, declaredType, null);
  }

  public Column with(@Nullable KeyPart part) {
    return new Column(name, key, type, traits, declaredType, part);
  }

  public boolean is(Trait trait) {
    return traits.contains(trait);
  }
}
