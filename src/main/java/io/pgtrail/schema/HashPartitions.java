package io.pgtrail.schema;

import static java.util.stream.Collectors.toMap;

import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/**
 * Finds the hash partitions that hold other rows on each server. An enum is hashed by the OID of
 * its label, also within an array, record or range, and a nondeterministic collation by its
 * library. Their rows must be written and compared through the partitioned table.
 */
public final class HashPartitions {
  private static final String PARENTS =
      """
      SELECT schema, name, above.* FROM unnest(?::text[], ?::text[]) wanted(schema, name)
      JOIN pg_namespace n ON nspname = schema JOIN pg_class c ON relnamespace = n.oid AND relname = name AND relispartition, LATERAL (
        SELECT pn.nspname, parent.relname FROM pg_partition_ancestors(c.oid) WITH ORDINALITY up(relid, level)
        JOIN pg_partitioned_table ON partrelid = relid AND partstrat = 'h'
        JOIN pg_class parent ON parent.oid = relid JOIN pg_namespace pn ON pn.oid = parent.relnamespace
        WHERE level > 1 AND (
          EXISTS (SELECT FROM pg_opclass WHERE oid = ANY (partclass::oid[])
            AND opcintype = ANY ('{anyenum, anyarray, anyrange, anymultirange, record, oid, aclitem}'::regtype[]))
          OR EXISTS (SELECT FROM pg_collation WHERE oid = ANY (partcollation::oid[]) AND NOT collisdeterministic))
        ORDER BY level DESC LIMIT 1) above
      """;

  private HashPartitions() {}

  /** Maps each such partition among these tables to the highest table that hashes its rows so. */
  public static Map<TableName, TableName> parentsOf(
      Connection connection, Collection<TableName> tables) throws SQLException {
    List<TableName> names = tables.stream().distinct().toList();
    if (names.isEmpty()) {
      return Map.of();
    }
    return Sql.query(
            connection,
            PARENTS,
            row ->
                Map.entry(
                    new TableName(row.getString(1), row.getString(2)),
                    new TableName(row.getString(3), row.getString(4))),
            names.stream().map(TableName::schema).toArray(String[]::new),
            names.stream().map(TableName::name).toArray(String[]::new))
        .stream()
        .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
  }
}
