package io.pgtrail.target.postgres;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.Exclusions;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Origins;
import io.pgtrail.postgres.SearchPath;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.schema.TableDescription;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * A connection that writes to the target. It is never in autocommit.
 *
 * @param isReplica whether it runs with session_replication_role = replica, under which the
 *     triggers and foreign keys that have done their work on the source do not do it again
 * @param hasHighLatency whether a round trip takes milliseconds
 * @param untagged why its work has no replication origin; null if it has one, or was to have none
 */
public record ApplySession(
    Connection connection,
    Endpoint endpoint,
    boolean isReplica,
    boolean hasHighLatency,
    boolean isTagged,
    @Nullable Fault untagged)
    implements AutoCloseable {
  /** This has the next statements planned for their parameters, until {@link #GENERIC_PLANS}. */
  public static final String CUSTOM_PLANS = "SET LOCAL plan_cache_mode = force_custom_plan";

  public static final String GENERIC_PLANS = "SET LOCAL plan_cache_mode = force_generic_plan";

  private static final Duration FAR = Duration.ofMillis(3);
  private static final Map<String, String> DRIVER =
      Map.of(
          "maxSendBufferSize",
          Integer.toString(64 * 1024),
          "prepareThreshold",
          "1",
          "preparedStatementCacheQueries",
          "2048",
          "preparedStatementCacheSizeMiB",
          "8");

  /**
   * synchronous_commit must not be off, or a crash could undo a commit whose trail is purged. Plans
   * are kept, since making one takes longer than running most statements here. The other settings
   * favour index lookups for batches of keys.
   */
  private static final String SETTINGS =
      """
      SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off';
      SET plan_cache_mode = force_generic_plan;
      SET random_page_cost = 1.1;
      SET work_mem = '32MB';
      SET max_parallel_workers_per_gather = 0
      """;

  /** Opens a session without a replication origin, for work that writes no replicated row. */
  public static ApplySession open(Endpoint endpoint, String purpose) throws SQLException {
    return open(endpoint, purpose, null);
  }

  /**
   * Opens a session that writes for a group. An explicit {@code tag} that cannot be set is an
   * error.
   */
  public static ApplySession open(
      Endpoint endpoint, String purpose, Group group, @Nullable String tag, OriginNumber number)
      throws SQLException {
    return open(
        endpoint, purpose, Exclusions.UNTAGGED.equals(tag) ? null : new Origin(group, tag, number));
  }

  private record Origin(Group group, @Nullable String tag, OriginNumber number) {
    /** Returns null, or the reason why the default tag cannot be set. */
    @Nullable Fault setUp(Connection connection, Endpoint endpoint) throws SQLException {
      String name = requireNonNullElse(tag, Origins.DEFAULT_TAG);
      Fault refusal = Origins.tag(connection, endpoint, name, group.uniqueName(), number.value());
      if (refusal != null && tag != null) {
        throw refusal;
      }
      // A role without the right to origins is set up for FILTERTABLE, but room runs out unnoticed.
      if (refusal != null && refusal.code() == Code.SERVER_UNFIT && Slot.isCaptured(connection)) {
        throw new Fault(
            refusal.code(),
            refusal.problem()
                + " An Extract reads its database, and could send untagged changes back to where they came from.",
            refusal.remedy()
                + " If no Extract needs the tag, give the Replicat DBOPTIONS SETTAG NULL.");
      }
      return refusal;
    }
  }

  private static ApplySession open(Endpoint endpoint, String purpose, @Nullable Origin origin)
      throws SQLException {
    Connection connection = Connections.open(endpoint, purpose, DRIVER);
    try {
      Sql.execute(connection, SETTINGS);
      Connections.endWithClient(connection);
      // The right is tested by trying it, since managed services grant it in their own ways.
      boolean isReplica =
          Sql.succeeds(connection, "SET session_replication_role = replica", SqlFaults.NO_RIGHT)
              || Sql.string(connection, "SHOW session_replication_role").equals("replica");
      Fault untagged = origin == null ? null : origin.setUp(connection, endpoint);
      boolean isTagged = origin != null && untagged == null;
      boolean hasHighLatency = hasHighLatency(connection);
      connection.setAutoCommit(false);
      return new ApplySession(connection, endpoint, isReplica, hasHighLatency, isTagged, untagged);
    } catch (SQLException | RuntimeException e) {
      Connections.discard(connection);
      throw e;
    }
  }

  /** Takes the fastest of three round trips, since a busy machine can delay any one. */
  private static boolean hasHighLatency(Connection connection) throws SQLException {
    for (int tries = 0; tries < 3; tries++) {
      long asked = System.nanoTime();
      Sql.execute(connection, "SELECT");
      if (System.nanoTime() - asked < FAR.toNanos()) {
        return false;
      }
    }
    return true;
  }

  /** Commits work that belongs to no transaction of the source. */
  public void commit() throws SQLException {
    commit(Lsn.ZERO);
  }

  /**
   * Whether a commit waits for its WAL to be flushed. If not, a crash of the server may undo it
   * until a later one has.
   */
  public enum Commit {
    SYNCHRONOUS,
    ASYNCHRONOUS
  }

  /** Commits, and advances the session's replication origin, if it has one, to {@code source}. */
  public void commit(Lsn source) throws SQLException {
    commit(source, Commit.SYNCHRONOUS, "");
  }

  /** Commits in one round trip with a last statement, which may be empty. */
  public void commit(Lsn source, Commit mode, String last, @Nullable Object... parameters)
      throws SQLException {
    String setting = mode == Commit.ASYNCHRONOUS ? "; SET LOCAL synchronous_commit = off" : "";
    Sql.run(
        connection,
        last + setting + (isTagged ? "; " + Origins.ADVANCE : "") + "; COMMIT",
        isTagged ? ArrayUtils.add(parameters, source.toString()) : parameters);
  }

  /**
   * Defers constraints, since a batch may violate a deferrable key before its end. A replica
   * session does not check those at all.
   */
  void deferConstraints() throws SQLException {
    if (!isReplica) {
      Sql.execute(connection, "SET CONSTRAINTS ALL DEFERRED");
    }
  }

  void requireNoSideEffects(TableDescription table) throws SQLException {
    if (table.hasTriggers()) {
      requireReplica("Target table " + table.name() + " has triggers, rules or foreign keys");
    }
  }

  public void requireReplica(String reason) throws SQLException {
    if (!isReplica) {
      throw SqlFaults.rightMissing(
          "%s, which would act a second time, and %s may not set session_replication_role."
              .formatted(reason, endpoint.role()),
          endpoint,
          Connections.version(connection) >= 15
              ? "GRANT SET ON PARAMETER session_replication_role TO " + endpoint.role() + ";"
              : "ALTER ROLE " + endpoint.role() + " SET session_replication_role = replica;");
    }
  }

  /** Work in a session that has no result. */
  @FunctionalInterface
  public interface Step {
    void run() throws SQLException;

    default Sql.Work<Boolean> asWork() {
      return () -> {
        run();
        return true;
      };
    }
  }

  /** Does as {@link #guarded} for work without a result. */
  public void runGuarded(Step step) throws SQLException {
    guarded(step.asWork());
  }

  /** Runs work under a savepoint, so that its failure does not abort the transaction. */
  public <T> T guarded(Sql.Work<T> work) throws SQLException {
    Sql.execute(connection, "SAVEPOINT guarded");
    try {
      T result = work.run();
      Sql.execute(connection, "RELEASE guarded");
      return result;
    } catch (SQLException | Fault e) {
      if (!connection.isClosed()) {
        Sql.execute(connection, "ROLLBACK TO guarded; RELEASE guarded");
      }
      throw e;
    }
  }

  /**
   * Runs a DDL statement. If a function that it runs misses a name, it is run again with these
   * schemas on the search_path.
   */
  public void runDdl(String statement, Collection<String> schemas) throws SQLException {
    try {
      runGuarded(() -> Sql.execute(connection, statement));
    } catch (SQLException e) {
      if (!SearchPath.isMissedBy(e)) {
        throw e;
      }
      Sql.execute(connection, SearchPath.ofSchemas(connection, schemas).around(statement));
    }
  }

  /** Runs a statement that names nothing but these tables, and may run their functions. */
  public void runOn(Collection<TableName> tables, String statement) throws SQLException {
    Sql.execute(connection, SearchPath.of(connection, tables).around(statement));
  }

  /** Does for a plan's table and its partitions what {@link SearchPath#priming} does. */
  public void prime(TablePlan plan) throws SQLException {
    if (!plan.searchPath().isEmpty()) {
      String query = "EXPLAIN SELECT FROM " + plan.target().only();
      Sql.execute(connection, plan.searchPath().around(query));
    }
  }

  /** Rolls back to a savepoint to release the lock, or many tables would fill the lock table. */
  public boolean hasRows(TableDescription table) throws SQLException {
    Sql.execute(connection, "SAVEPOINT look");
    SearchPath.of(connection, table.name()).enter(connection);
    boolean found = Sql.holds(connection, "SELECT true FROM " + table.only() + " LIMIT 1");
    Sql.execute(connection, "ROLLBACK TO look; RELEASE look");
    return found;
  }

  @Override
  public void close() {
    Connections.close(connection);
  }
}
