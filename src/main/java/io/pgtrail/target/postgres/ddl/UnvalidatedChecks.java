package io.pgtrail.target.postgres.ddl;

import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Lets in the rows that are older than a NOT VALID check or NOT NULL constraint, which the server
 * holds every new row to. Such constraints are dropped and added again within one transaction, so
 * no other session sees them gone.
 */
public final class UnvalidatedChecks {
  private static final Set<String> VIOLATIONS = Set.of("23514", "23502");

  /**
   * An inherited constraint can only be dropped where it is declared, so this finds it in all
   * related tables, parents first.
   */
  private static final String CHECKS =
      """
      WITH RECURSIVE wanted(relation) AS (SELECT to_regclass(?)::oid),
      family(relation, name) AS (
        SELECT conrelid, conname FROM wanted, LATERAL (SELECT relation UNION SELECT relid FROM pg_partition_tree(relation)) tree(member)
        JOIN pg_constraint k ON conrelid = member WHERE contype IN ('c', 'n') AND NOT convalidated AND pg_get_constraintdef(k.oid) LIKE '% NOT VALID'
        UNION SELECT conrelid, name FROM family, LATERAL (
          SELECT inhparent FROM pg_inherits WHERE inhrelid = relation UNION ALL SELECT inhrelid FROM pg_inherits WHERE inhparent = relation) related(other)
        JOIN pg_constraint ON conrelid = other AND contype IN ('c', 'n') AND NOT connoinherit WHERE conname = name),
      types(type) AS (
        SELECT atttypid FROM wanted JOIN pg_attribute ON attrelid = relation AND atttypid >= 16384
        UNION SELECT part FROM types JOIN pg_type t ON t.oid = type, LATERAL (SELECT typbasetype UNION ALL SELECT typelem
          UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid) parts(part) WHERE part >= 16384)
      SELECT subject, quote_ident(conname), pg_get_constraintdef(oid), conislocal, convalidated, quote_literal(obj_description(oid, 'pg_constraint'))
      FROM (
        SELECT 'TABLE ' || relation::regclass, (WITH RECURSIVE up(ancestor) AS (SELECT relation UNION SELECT inhparent FROM up JOIN pg_inherits ON inhrelid = ancestor)
          SELECT count(*) FROM up), k.* FROM family JOIN pg_constraint k ON conrelid = relation AND conname = name
        UNION ALL SELECT 'DOMAIN ' || type::regtype, 0, k.* FROM types JOIN pg_constraint k ON contypid = type AND NOT convalidated) checks(subject, depth)
      ORDER BY depth, oid
      """;

  private record Check(
      String subject,
      String name,
      String definition,
      boolean isLocal,
      boolean isValidated,
      @Nullable String comment) {}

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
      List<String> restoring = lift(connection, table);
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

  /**
   * Drops those of a table and of its columns' domains, and returns the statements that add them
   * again.
   */
  static List<String> lift(Connection connection, TableName table) throws SQLException {
    List<Check> checks =
        Sql.query(
            connection,
            CHECKS,
            row ->
                new Check(
                    row.getString(1),
                    row.getString(2),
                    row.getString(3),
                    row.getBoolean(4),
                    row.getBoolean(5),
                    row.getString(6)),
            table.sql());
    List<String> adding = new ArrayList<>();
    List<String> finishing = new ArrayList<>();
    for (Check check : checks) {
      String alter = "ALTER " + check.subject();
      if (check.isLocal()) {
        Sql.execute(connection, alter + " DROP CONSTRAINT " + check.name());
        adding.add(
            alter
                + " ADD CONSTRAINT "
                + check.name()
                + " "
                + check.definition()
                + (check.isValidated() ? " NOT VALID" : ""));
      }
      if (check.isValidated()) {
        finishing.add(alter + " VALIDATE CONSTRAINT " + check.name());
      }
      if (check.comment() != null) {
        finishing.add(
            "COMMENT ON CONSTRAINT "
                + check.name()
                + " ON "
                + check.subject().replaceFirst("^TABLE ", "")
                + " IS "
                + check.comment());
      }
    }
    adding.addAll(finishing);
    return adding;
  }
}
