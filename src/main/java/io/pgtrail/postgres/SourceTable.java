package io.pgtrail.postgres;

import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.TableName;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A table of the source as it is now, with what decides whether it can be published.
 *
 * @param ancestors for a partition, the partitioned tables above it, nearest first
 * @param partitioned true if it has no rows of its own, only partitions
 * @param hasPrimaryKey one that can be an identity: not deferrable, and with no column that the
 *     server would leave out of the stream
 * @param hasIdentityIndex the same for the index of REPLICA IDENTITY USING INDEX
 * @param canBeFull false if it has a virtual column, which no publication can send and FULL would
 *     need
 */
public record SourceTable(
    int oid,
    TableName name,
    List<TableName> ancestors,
    boolean partitioned,
    boolean logged,
    String owner,
    boolean ownerIsSuperuser,
    ReplicaIdentity identity,
    boolean hasPrimaryKey,
    boolean hasIdentityIndex,
    boolean canBeFull) {

  private static final String USABLE_INDEX =
      """
      EXISTS (SELECT FROM pg_index i WHERE indrelid = c.oid AND indisvalid AND indimmediate AND %s
        AND (current_setting('server_version_num')::int >= 180000 OR NOT EXISTS (SELECT FROM pg_attribute
          WHERE attrelid = c.oid AND attgenerated <> '' AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]))))
      """;

  /** Conditions on the row {@code c} of pg_class. */
  public static final String HAS_PRIMARY_KEY = USABLE_INDEX.formatted("indisprimary");

  public static final String HAS_IDENTITY_INDEX = USABLE_INDEX.formatted("indisreplident");

  public static final String CAN_BE_FULL =
      "NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v' AND NOT attisdropped)";

  private static final String QUERY =
      """
      SELECT c.oid, nspname, relname, relkind = 'p' AS partitioned, relpersistence = 'p' AS logged,
        pg_get_userbyid(relowner) AS owner, relowner IN (SELECT r.oid FROM pg_roles r WHERE %s) AS owner_is_superuser, relreplident, %s AS has_key, %s AS has_index, %s AS can_be_full,
        CASE WHEN relispartition THEN ARRAY(
          SELECT unnest(ARRAY[an.nspname::text, a.relname::text])
          FROM pg_partition_ancestors(c.oid) WITH ORDINALITY up(relid, level)
          JOIN LATERAL (SELECT relname, relnamespace FROM pg_class WHERE oid = relid OFFSET 0) a ON true
          JOIN pg_namespace an ON an.oid = a.relnamespace
          WHERE level > 1 ORDER BY level) ELSE '{}' END AS ancestors
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND nspname !~ '^pg_' AND nspname <> 'information_schema'
      """
          .formatted(
              Memberships.isSuperuser("r.oid"), HAS_PRIMARY_KEY, HAS_IDENTITY_INDEX, CAN_BE_FULL);

  /**
   * Prepares a session that reads tables again and again. A plan that it has kept from a small
   * catalog would scan a grown one for each table.
   */
  public static void keepToIndexes(Connection connection) throws SQLException {
    Sql.execute(connection, "SET enable_seqscan = off");
  }

  /** All tables outside the system's schemas, by name. */
  public static List<SourceTable> all(Connection connection) throws SQLException {
    return Sql.query(connection, QUERY + " ORDER BY nspname, relname", SourceTable::read);
  }

  public static Optional<SourceTable> byOid(Connection connection, int oid) throws SQLException {
    return Sql.first(
        connection, QUERY + " AND c.oid = ?::oid", SourceTable::read, Sql.oidParameter(oid));
  }

  private static SourceTable read(ResultSet row) throws SQLException {
    List<String> parts = Sql.textArray(row, "ancestors");
    List<TableName> ancestors =
        IntStream.range(0, parts.size() / 2)
            .mapToObj(i -> new TableName(parts.get(2 * i), parts.get(2 * i + 1)))
            .toList();
    return new SourceTable(
        Sql.oid(row, "oid"),
        new TableName(row.getString("nspname"), row.getString("relname")),
        ancestors,
        row.getBoolean("partitioned"),
        row.getBoolean("logged"),
        row.getString("owner"),
        row.getBoolean("owner_is_superuser"),
        ReplicaIdentity.of(row.getString("relreplident").charAt(0)),
        row.getBoolean("has_key"),
        row.getBoolean("has_index"),
        row.getBoolean("can_be_full"));
  }

  /** The table's own name, then those of its ancestors. */
  public List<TableName> lineage() {
    return name.lineage(ancestors);
  }

  /** Whether the table has a usable replica identity. */
  public boolean hasIdentity() {
    return hasIdentity(identity);
  }

  /** Whether the table would have a usable replica identity under this setting. */
  public boolean hasIdentity(ReplicaIdentity setting) {
    return switch (setting) {
      case FULL -> canBeFull;
      case DEFAULT -> hasPrimaryKey;
      case INDEX -> hasIdentityIndex;
      case NOTHING -> false;
    };
  }

  /** The fault for a statement that only the table's owner may run. */
  public Fault notOwned(Endpoint endpoint, String doing) {
    return SqlFaults.rightMissing(
        "Only the owner of " + name + " can " + doing + ", and " + endpoint.role() + " is not.",
        endpoint,
        "%s, and GRANT USAGE ON SCHEMA %s TO %s;"
            .formatted(
                Memberships.toActAsOwner(endpoint, "TABLE " + name, owner, ownerIsSuperuser),
                Identifiers.display(name.schema()),
                endpoint.role()));
  }

  /**
   * Asks the server itself whether the application's updates and deletes would now be refused for
   * the sake of a publication. Planning them is enough, and runs nothing. Inside a transaction
   * only.
   *
   * @return the server's reason, after which the transaction must be rolled back; null if they work
   */
  public @Nullable String whyWritesWouldFail(Connection connection) throws SQLException {
    if (partitioned
        || !Sql.holds(
            connection,
            "SELECT bool_and(has_table_privilege(?::oid, needed)) FROM unnest('{UPDATE,DELETE}'::text[]) needed",
            Sql.oidParameter(oid))) {
      return null;
    }
    Optional<String> column =
        Sql.first(
            connection,
            "SELECT attname FROM pg_attribute WHERE attrelid = ?::oid AND attnum > 0 AND NOT attisdropped ORDER BY attidentity, attnum LIMIT 1",
            row -> Identifiers.quote(row.getString(1)),
            Sql.oidParameter(oid));
    String probe = "EXPLAIN DELETE FROM ONLY " + name.sql() + " WHERE false;";
    if (column.isPresent()) {
      probe +=
          "EXPLAIN UPDATE ONLY %s SET %s = DEFAULT WHERE false;"
              .formatted(name.sql(), column.get());
    }
    try {
      Sql.execute(
          connection,
          "SET LOCAL row_security = on; "
              + SearchPath.of(connection, name).around(probe)
              + "; SET LOCAL row_security = off");
      return null;
    } catch (SQLException e) {
      if (SqlFaults.is(e, SqlFaults.WRONG_STATE, SqlFaults.INVALID_COLUMN_REFERENCE)) {
        return SqlFaults.message(e);
      }
      throw e;
    }
  }
}
