package io.pgtrail.target.postgres.ddl;

import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.DbObject;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Drops check constraints throughout a tree of tables, to add them again in the same transaction.
 */
public final class Checks {
  /**
   * An inherited constraint can only be dropped where it is declared, so this finds it in all
   * related tables, parents first.
   */
  private static final String CHECKS =
      """
      WITH RECURSIVE wanted(relation, named) AS (SELECT to_regclass(?)::oid, ?::text),
      family(relation, name) AS (
        SELECT conrelid, conname FROM wanted, LATERAL (SELECT relation UNION SELECT relid FROM pg_partition_tree(relation)) tree(member)
        JOIN pg_constraint k ON conrelid = member WHERE contype IN ('c', 'n') AND coalesce(conname = named, NOT convalidated AND pg_get_constraintdef(k.oid) LIKE '% NOT VALID')
        UNION SELECT conrelid, name FROM family, LATERAL (
          SELECT inhparent FROM pg_inherits WHERE inhrelid = relation UNION ALL SELECT inhrelid FROM pg_inherits WHERE inhparent = relation) related(other)
        JOIN pg_constraint ON conrelid = other AND contype IN ('c', 'n') AND NOT connoinherit WHERE conname = name),
      types(type) AS (
        SELECT atttypid FROM wanted JOIN pg_attribute ON attrelid = relation AND atttypid >= 16384 AND named IS NULL
        UNION SELECT part FROM types JOIN pg_type t ON t.oid = type, LATERAL (SELECT typbasetype UNION ALL SELECT typelem
          UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid) parts(part) WHERE part >= 16384)
      SELECT subject, quote_ident(conname), pg_get_constraintdef(oid), conislocal, convalidated, quote_literal(obj_description(oid, 'pg_constraint'))
      FROM (
        SELECT 'TABLE ' || relation::regclass, (WITH RECURSIVE up(ancestor) AS (SELECT relation UNION SELECT inhparent FROM up JOIN pg_inherits ON inhrelid = ancestor)
          SELECT count(*) FROM up), k.* FROM family JOIN pg_constraint k ON conrelid = relation AND conname = name
        UNION ALL SELECT 'DOMAIN ' || type::regtype, 0, k.* FROM types JOIN pg_constraint k ON contypid = type AND NOT convalidated) checks(subject, depth)
      ORDER BY depth, oid
      """;

  /**
   * Every new table is asked about, and few can have such a constraint, so this spares the others a
   * scan of the catalog.
   */
  private static final String MAY_HAVE_UNVALIDATED =
      """
      SELECT relkind = 'p' OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND NOT convalidated OFFSET 0)
        OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND atttypid >= 16384 OFFSET 0)
      FROM pg_class c WHERE c.oid = to_regclass(?)
      """;

  private record Check(
      String subject,
      String name,
      String definition,
      boolean isLocal,
      boolean isValidated,
      @Nullable String comment) {}

  private Checks() {}

  /**
   * Readies a table to be attached to its parents. The server demands that checks of one name print
   * alike, but a check such as {@code varchar_column IN (...)} prints differently once it has been
   * made from its own printed text, as by a dump or by us. So where they differ, each side's is
   * made again from its own text. That keeps its meaning, and scans the rows once. This drops them,
   * and returns the statements that add them again.
   */
  public static List<String> spellAlike(Connection connection, DbObject table) throws SQLException {
    List<String> restoring = new ArrayList<>();
    for (DbObject.Reference parent : table.parents()) {
      for (String name :
          Sql.strings(
              connection,
              """
          SELECT conname FROM pg_constraint child JOIN pg_constraint parent USING (conname, contype)
          WHERE child.conrelid = to_regclass(?) AND parent.conrelid = to_regclass(?) AND contype = 'c' AND NOT parent.connoinherit
            AND pg_get_expr(child.conbin, child.conrelid) <> pg_get_expr(parent.conbin, parent.conrelid)
          """,
              table.name().sql(),
              parent.name().sql())) {
        restoring.addAll(lift(connection, parent.name(), name));
        restoring.addAll(lift(connection, table.name(), name));
      }
    }
    return restoring;
  }

  /**
   * Drops the NOT VALID constraints of a table and of its columns' domains, and returns the
   * statements that add them again.
   */
  static List<String> liftUnvalidated(Connection connection, TableName table) throws SQLException {
    return Sql.holds(connection, MAY_HAVE_UNVALIDATED, table.sql())
        ? lift(connection, table, null)
        : List.of();
  }

  private static List<String> lift(Connection connection, TableName table, @Nullable String name)
      throws SQLException {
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
            table.sql(),
            name);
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
