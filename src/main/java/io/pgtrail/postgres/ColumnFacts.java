package io.pgtrail.postgres;

import io.pgtrail.model.Column;
import io.pgtrail.model.ColumnType;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Map;
import java.util.Set;

/** A table's NOT NULL and primary key columns, which pgoutput does not send. */
public record ColumnFacts(Set<String> notNull, Set<String> primaryKey) {
  public static final ColumnFacts NONE = new ColumnFacts(Set.of(), Set.of());

  private static final String QUERY =
      """
      SELECT attrelid, array_agg(attname::text) AS not_null,
        coalesce(array_agg(attname::text) FILTER (WHERE attnum = ANY (conkey)), '{}') AS primary_key
      FROM pg_attribute LEFT JOIN pg_constraint ON conrelid = attrelid AND contype = 'p'
      WHERE attrelid = ANY (?::oid[]) AND attnum > 0 AND attnotnull GROUP BY attrelid
      """;

  /** Returns the facts by table OID. A table with no NOT NULL column has no entry. */
  public static Map<Integer, ColumnFacts> of(Connection connection, Collection<Integer> tables)
      throws SQLException {
    return Sql.map(
        connection,
        QUERY,
        row -> Sql.oid(row, "attrelid"),
        row ->
            new ColumnFacts(
                Set.copyOf(Sql.textArray(row, "not_null")),
                Set.copyOf(Sql.textArray(row, "primary_key"))),
        Sql.oidsParameter(tables));
  }

  /** The column as a trail has it. */
  public Column complete(String name, boolean key, int typeOid, int typeModifier, Types types)
      throws SQLException {
    ColumnType type = types.resolve(typeOid, typeModifier);
    return new Column(
        name,
        key,
        type,
        primaryKey.contains(name)
            ? Set.of(Column.Trait.NOT_NULL, Column.Trait.PRIMARY_KEY)
            : notNull.contains(name) ? Set.of(Column.Trait.NOT_NULL) : Set.of(),
        type.oid() == typeOid && typeModifier < 0
            ? type.name()
            : types.spell(typeOid, typeModifier));
  }
}
