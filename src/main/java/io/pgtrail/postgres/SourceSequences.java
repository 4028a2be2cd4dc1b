package io.pgtrail.postgres;

import io.pgtrail.model.Identifiers;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.model.TableName;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/** The current values of a source's sequences, which no snapshot can hold still. */
public record SourceSequences(List<SequenceValue> values, List<TableName> unreadable) {
  private static final int PER_STATEMENT = 100;

  private static final String ALL =
      """
      SELECT n.nspname, c.relname, seqstart, seqincrement, t.relname AS owner, coalesce(attname, '') AS attname,
        has_schema_privilege(n.oid, 'USAGE') AND has_sequence_privilege(seqrelid, 'SELECT') AS readable
      FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid JOIN pg_namespace n ON n.oid = relnamespace
      LEFT JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = seqrelid AND refclassid = classid AND deptype IN ('a', 'i')
      LEFT JOIN pg_class t ON t.oid = refobjid
      LEFT JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
      WHERE c.relpersistence <> 't' AND NOT (c.relpersistence = 'u' AND pg_is_in_recovery()) ORDER BY 1, 2
      """;

  /** A sequence as the catalog has it, which is without its value. */
  private record Listed(
      TableName name,
      @Nullable TableName table,
      String column,
      long start,
      long increment,
      boolean isReadable) {
    static Listed read(ResultSet row) throws SQLException {
      String schema = row.getString("nspname");
      String owner = row.getString("owner");
      return new Listed(
          new TableName(schema, row.getString("relname")),
          owner == null ? null : new TableName(schema, owner),
          row.getString("attname"),
          row.getLong("seqstart"),
          row.getLong("seqincrement"),
          row.getBoolean("readable"));
    }

    SequenceValue at(long lastValue, boolean isCalled) {
      return new SequenceValue(name, table, column, start, increment, lastValue, isCalled);
    }
  }

  /** {@code wanted} gets a sequence's name, and that of the table which owns it. */
  public static SourceSequences read(
      Connection connection, BiPredicate<TableName, @Nullable TableName> wanted)
      throws SQLException {
    List<Listed> readable = new ArrayList<>();
    List<TableName> unreadable = new ArrayList<>();
    for (Listed sequence : Sql.query(connection, ALL, Listed::read)) {
      if (!wanted.test(sequence.name(), sequence.table())) {
        continue;
      }
      if (sequence.isReadable()) {
        readable.add(sequence);
      } else {
        unreadable.add(sequence.name());
      }
    }
    List<SequenceValue> values = new ArrayList<>();
    for (int start = 0; start < readable.size(); start += PER_STATEMENT) {
      StringJoiner query = new StringJoiner(" UNION ALL ");
      for (int i = start; i < Math.min(readable.size(), start + PER_STATEMENT); i++) {
        query.add("SELECT " + i + ", last_value, is_called FROM " + readable.get(i).name().sql());
      }
      values.addAll(
          Sql.query(
              connection,
              query.toString(),
              row -> readable.get(row.getInt(1)).at(row.getLong(2), row.getBoolean(3))));
    }
    return new SourceSequences(values, unreadable);
  }

  /** Empty if all could be read. */
  public List<String> problems(Endpoint endpoint) {
    return unreadable.stream()
        .map(name -> Identifiers.display(name.schema()))
        .distinct()
        .map(
            schema ->
                "Sequences of schema %s cannot be read, so their values are not replicated. Have an administrator run on the source: GRANT SELECT ON ALL SEQUENCES IN SCHEMA %s TO %s;"
                    .formatted(schema, schema, endpoint.role()))
        .toList();
  }
}
