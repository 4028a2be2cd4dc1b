package io.pgtrail.migrate.cutover;

import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.Described;
import io.pgtrail.schema.Fact;
import java.sql.Connection;
import java.sql.SQLException;
import org.apache.commons.lang3.Strings;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether two texts of SQL are one definition. Servers print an expression differently from
 * version to version, and after a dump. So the target parses both into temporary objects, which are
 * rolled back, and prints each again.
 */
record Respelling(Connection target) {
  /** Statements that make something, and the query that prints it. */
  private record Probe(String statements, String query) {}

  /**
   * {@code holder} is the object itself or one of its members, and {@code other} is the target's
   * text for its fact.
   */
  boolean isSame(DbObject object, Described holder, Fact fact, String other) throws SQLException {
    String printed = print(probe(object, holder, fact, holder.require(fact)));
    return printed != null && printed.equals(print(probe(object, holder, fact, other)));
  }

  private @Nullable String print(@Nullable Probe probe) throws SQLException {
    if (probe == null) {
      return null;
    }
    try {
      Sql.execute(
          target,
          "SET LOCAL check_function_bodies = off; SET LOCAL lock_timeout = '5s'; "
              + probe.statements());
      return Sql.queryVerbatim(target, probe.query(), row -> row.getString(1)).stream()
          .findFirst()
          .orElse(null);
    } catch (SQLException e) {
      if (SqlFaults.isTransient(e)) {
        throw e;
      }
      // The target lacks what the text names, and so cannot have that definition.
      return null;
    } finally {
      target.rollback();
    }
  }

  private static @Nullable Probe probe(DbObject object, Described holder, Fact fact, String text) {
    if (fact == Fact.DEFAULT) {
      return view(
          "SELECT ("
              + text
              + ") AS value"
              + (holder.is(Fact.GENERATED) ? " FROM " + object.name().sql() : ""));
    }
    if (fact != Fact.DEFINITION) {
      return null;
    }
    return switch (object.kind()) {
      case VIEW -> view(text);
      case DOMAIN ->
          new Probe(
              "CREATE DOMAIN pg_temp.probe AS "
                  + object.fact(Fact.TYPE)
                  + "; ALTER DOMAIN pg_temp.probe ADD "
                  + text,
              "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contypid = 'pg_temp.probe'::regtype");
      case FUNCTION ->
          new Probe(
              Strings.CS.replaceOnce(
                  text, " " + Identifiers.display(object.name().schema()) + ".", " pg_temp."),
              "SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = pg_my_temp_schema()");
      default -> object.table() == null ? null : ofPart(object, text);
    };
  }

  private static Probe view(String query) {
    return new Probe(
        "CREATE TEMPORARY VIEW probe AS " + query,
        "SELECT pg_get_viewdef('pg_temp.probe'::regclass)");
  }

  /** The temporary table has the name of the real one, by which subqueries refer to it. */
  private static @Nullable Probe ofPart(DbObject part, String text) {
    TableName table = part.requireTable();
    String copy = "pg_temp." + Identifiers.quote(table.name());
    String create = "CREATE TABLE " + copy + " (LIKE " + table.sql() + "); ";
    String isOfCopy = " = " + Sql.literal(copy) + "::regclass";
    return switch (part.kind()) {
      case CONSTRAINT ->
          new Probe(
              create + "ALTER TABLE " + copy + " ADD CONSTRAINT pgtrail_probe " + text,
              "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'pgtrail_probe' AND conrelid"
                  + isOfCopy);
      case INDEX ->
          new Probe(
              create + "CREATE INDEX pgtrail_probe ON " + copy + " " + text,
              "SELECT pg_get_indexdef('pg_temp.pgtrail_probe'::regclass)");
      case POLICY ->
          new Probe(
              create + "CREATE POLICY probe ON " + copy + " " + text,
              "SELECT ROW(pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))::text FROM pg_policy WHERE polrelid"
                  + isOfCopy);
      case TRIGGER ->
          new Probe(
              create + Strings.CS.replaceOnce(text, " ON " + table + " ", " ON " + copy + " "),
              "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid" + isOfCopy);
      case RULE ->
          new Probe(
              create + Strings.CS.replaceOnce(text, " TO " + table, " TO " + copy),
              "SELECT pg_get_ruledef(oid) FROM pg_rewrite WHERE ev_class" + isOfCopy);
      default -> null;
    };
  }
}
