package io.pgtrail.target.postgres.ddl;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlScript;
import io.pgtrail.target.postgres.ApplySession;
import java.sql.SQLException;
import java.util.function.Consumer;

/** Runs the steps of {@link io.pgtrail.schema.Settings}, for DDL and for CREATETABLES. */
public final class OptionalSteps {
  private static final String HAS_IDENTITY_IN_USE =
      """
      SELECT true FROM pg_class c WHERE oid = to_regclass(?)
        AND (relreplident <> 'd' OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary))
        AND EXISTS (SELECT FROM pg_publication, pg_get_publication_tables(pubname::text)
          WHERE relid = c.oid OR relid IN (SELECT * FROM pg_partition_ancestors(c.oid)))
      """;

  private OptionalSteps() {}

  /** Tells {@code done} of each statement that has worked, and {@code remarks} of each other. */
  public static void set(
      ApplySession session, DdlScript.Step step, Consumer<String> done, Consumer<String> remarks)
      throws SQLException {
    DbObject object = step.object();
    TableName table = requireNonNullElse(object.table(), object.name());
    // Another identity could break the table's updates, or starve whoever subscribes to it.
    if (step.action() == DdlScript.Action.SET_IDENTITY && hasIdentityInUse(session, table)) {
      remarks.accept(table + " is published on the target, and keeps its replica identity.");
      return;
    }
    for (String statement : step.statements()) {
      try {
        session.runGuarded(() -> Sql.execute(session.connection(), statement));
        done.accept(statement);
      } catch (SQLException e) {
        if (SqlFaults.isTransient(e)) {
          throw e;
        }
        remarks.accept("The target refuses %s: %s.".formatted(statement, SqlFaults.message(e)));
      }
    }
  }

  private static boolean hasIdentityInUse(ApplySession session, TableName table)
      throws SQLException {
    return Sql.holds(session.connection(), HAS_IDENTITY_IN_USE, table.sql());
  }
}
