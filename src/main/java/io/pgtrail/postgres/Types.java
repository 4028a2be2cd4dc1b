package io.pgtrail.postgres;

import io.pgtrail.model.ColumnType;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;

/** Resolves the types of one database's columns. Remembers them: a type's base never changes. */
public final class Types {
  private static final String BASE_TYPE =
      """
      WITH RECURSIVE base(type, modifier, depth) AS (
        SELECT ?::oid, ?::int, 0
        UNION ALL
        SELECT typbasetype, CASE typtypmod WHEN -1 THEN modifier ELSE typtypmod END, depth + 1
        FROM base JOIN pg_type t ON t.oid = type WHERE typtype = 'd')
      SELECT type, modifier, format_type(type, -1) AS name FROM base ORDER BY depth DESC LIMIT 1
      """;

  /** The name of a type that has been dropped. */
  public static final String DROPPED = "???";

  private record Declared(int oid, int modifier) {}

  private final Connection connection;
  private final Map<Declared, ColumnType> known = new HashMap<>();

  private final Map<Declared, String> spelt = new HashMap<>();

  public Types(Connection connection) {
    this.connection = connection;
  }

  /** The type under any domains. */
  public ColumnType resolve(int oid, int modifier) throws SQLException {
    Declared declared = new Declared(oid, modifier);
    ColumnType type = known.get(declared);
    if (type == null) {
      type = Sql.one(connection, BASE_TYPE, Types::read, Sql.oidParameter(oid), modifier);
      known.put(declared, type);
    }
    return type;
  }

  private static ColumnType read(ResultSet row) throws SQLException {
    return new ColumnType(Sql.oid(row, "type"), row.getInt("modifier"), row.getString("name"));
  }

  /** The type as SQL, with its length or scale. */
  public String withModifier(ColumnType type) throws SQLException {
    return type.modifier() < 0 ? type.name() : spell(type.oid(), type.modifier());
  }

  String spell(int oid, int modifier) throws SQLException {
    Declared declared = new Declared(oid, modifier);
    String text = spelt.get(declared);
    if (text == null) {
      text =
          Sql.string(connection, "SELECT format_type(?::oid, ?)", Sql.oidParameter(oid), modifier);
      spelt.put(declared, text);
    }
    return text;
  }
}
