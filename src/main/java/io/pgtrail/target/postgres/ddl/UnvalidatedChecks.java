package io.pgtrail.target.postgres.ddl;

import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;

/**
 * Lets in the rows that are older than a NOT VALID check or NOT NULL constraint, which the server
 * holds every new row to. Such constraints are dropped and added again within one transaction, so
 * no other session sees them gone.
 */
public final class UnvalidatedChecks {
  private static final Set<String> VIOLATIONS = Set.of("23514", "23502");

  /** Work that writes rows, and can be run again after it has been rolled back. */
  public interface Writing<E extends Exception> {
    long run() throws SQLException, E;
  }

  private UnvalidatedChecks() {}

  /**
   * Writes rows, and does so again without these constraints if one may have refused a row. That
   * locks the table until commit.
   */
  public static <E extends Exception> long despite(
      Connection connection, TableName table, Writing<E> writing) throws SQLException, E {
    Sql.execute(connection, "SAVEPOINT checked");
    long rows;
    try {
      rows = writing.run();
    } catch (SQLException e) {
      if (!VIOLATIONS.contains(SqlFaults.state(e))) {
        throw e;
      }
      // The workers of a load take turns, or two would drop the same constraint.
      Sql.execute(
          connection,
          "ROLLBACK TO checked; SELECT pg_advisory_xact_lock(hashtext('pgtrail'), hashtext('NOT VALID'))");
      List<String> restoring = Checks.liftUnvalidated(connection, table);
      if (restoring.isEmpty()) {
        throw e;
      }
      rows = writing.run();
      for (String statement : restoring) {
        Sql.execute(connection, statement);
      }
    }
    Sql.execute(connection, "RELEASE checked");
    return rows;
  }
}
