package io.pgtrail.apply;

import io.pgtrail.home.GroupName;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.TableDescription;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;

/**
 * Replicat's connection to the target.
 *
 * @param isReplica whether it runs with session_replication_role = replica, under which the
 *     triggers and foreign keys that have done their work on the source do not do it again
 */
record ApplySession(Connection connection, Endpoint endpoint, boolean isReplica) {
  private static final Map<String, String> DRIVER =
      Map.of(
          "maxSendBufferSize", Integer.toString(64 * 1024),
          "preparedStatementCacheQueries", "2048",
          "preparedStatementCacheSizeMiB", "8");

  /**
   * A commit that the checkpoint's reader may act on has to be on disk. And keys are looked up in
   * batches, whose index pages are mostly in memory.
   */
  private static final String SETTINGS =
      """
      SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off';
      SET random_page_cost = 1.1;
      SET work_mem = '32MB';
      SET max_parallel_workers_per_gather = 0
      """;

  static ApplySession open(Endpoint endpoint, GroupName group) throws SQLException {
    Connection connection = Connections.open(endpoint, "replicat " + group, DRIVER);
    try {
      Sql.execute(connection, SETTINGS);
      Connections.endWithClient(connection);
      // Found by trying: managed services grant it in ways of their own.
      boolean isReplica =
          Sql.succeeds(connection, "SET session_replication_role = replica", SqlFaults.NO_RIGHT)
              || Sql.string(connection, "SHOW session_replication_role").equals("replica");
      connection.setAutoCommit(false);
      return new ApplySession(connection, endpoint, isReplica);
    } catch (SQLException | RuntimeException e) {
      Connections.discard(connection);
      throw e;
    }
  }

  void requireNoSideEffects(TableDescription table) throws SQLException {
    if (!isReplica && table.hasTriggers()) {
      throw SqlFaults.rightMissing(
          "Target table "
              + table.name()
              + " has triggers, rules or foreign keys, which would act a second time, and "
              + endpoint.role()
              + " may not set session_replication_role.",
          endpoint,
          Connections.version(connection) >= 15
              ? "GRANT SET ON PARAMETER session_replication_role TO " + endpoint.role() + ";"
              : "ALTER ROLE " + endpoint.role() + " SET session_replication_role = replica;");
    }
  }
}
