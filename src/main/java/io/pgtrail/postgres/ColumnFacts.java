package io.pgtrail.postgres;

import static java.util.stream.Collectors.collectingAndThen;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toUnmodifiableMap;

import io.pgtrail.model.Column;
import io.pgtrail.model.ColumnType;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What pgoutput does not send of a table's columns: which are NOT NULL, and which form its key. */
public record ColumnFacts(Map<String, Facts> columns) {
  public static final ColumnFacts NONE = new ColumnFacts(Map.of());

  /** With no relation named, pg_get_expr takes no lock that DDL could make it wait for. */
  private static final String QUERY =
      """
      SELECT attrelid, attname, attnotnull, indisprimary AND attnum = ANY (key) AS is_primary, array_position(key, attnum) AS position,
        coalesce((SELECT pg_get_expr(adbin, 0) FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum) AND attgenerated = '' AND attnum = ANY (key)), '') AS fallback
      FROM unnest(?::oid[]) wanted(relation)
      LEFT JOIN LATERAL (
        SELECT indisprimary, (indkey::int2[])[0:indnkeyatts - 1] AS key FROM pg_index
        WHERE indrelid = relation AND indisunique AND indexprs IS NULL
        ORDER BY indisprimary DESC, (SELECT relname FROM pg_class WHERE oid = indexrelid) LIMIT 1) chosen ON true
      JOIN pg_attribute ON attrelid = relation AND attnum > 0 AND (attnotnull OR attnum = ANY (key))
      """;

  /** The facts of one column. */
  public record Facts(Set<Column.Trait> traits, Column.@Nullable KeyPart keyPart) {}

  /** Returns the facts by table OID. A table of which there are none has no entry. */
  public static Map<Integer, ColumnFacts> of(Connection connection, Collection<Integer> tables)
      throws SQLException {
    record Found(int table, String column, Facts facts) {}
    return Sql.query(
            connection,
            QUERY,
            row -> new Found(Sql.oid(row, "attrelid"), row.getString("attname"), read(row)),
            (Object) Sql.oidsParameter(Set.copyOf(tables)))
        .stream()
        .collect(
            groupingBy(
                Found::table,
                collectingAndThen(
                    toUnmodifiableMap(Found::column, Found::facts), ColumnFacts::new)));
  }

  private static Facts read(ResultSet row) throws SQLException {
    int position = row.getInt("position");
    return new Facts(
        row.getBoolean("is_primary")
            ? Set.of(Column.Trait.NOT_NULL, Column.Trait.PRIMARY_KEY)
            : row.getBoolean("attnotnull") ? Set.of(Column.Trait.NOT_NULL) : Set.of(),
        position == 0 ? null : new Column.KeyPart(position, row.getString("fallback")));
  }

  /** The column as a trail has it. */
  public Column complete(String name, boolean key, int typeOid, int typeModifier, Types types)
      throws SQLException {
    ColumnType type = types.resolve(typeOid, typeModifier);
    Facts facts = columns.getOrDefault(name, new Facts(Set.of(), null));
    return new Column(
        name,
        key,
        type,
        facts.traits(),
        type.oid() == typeOid && typeModifier < 0
            ? type.name()
            : types.spell(typeOid, typeModifier),
        facts.keyPart());
  }
}
