package io.pgtrail.migrate.cutover;

import io.pgtrail.model.Code;
import io.pgtrail.model.Findings;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.ConstraintType;
import io.pgtrail.schema.Creation;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.Fact;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * The statements for the foreign keys, triggers and rules that a cutover adds. Those of {@code
 * adding} read no row, and so fit in the pause. The others can be repeated.
 *
 * @param validating these run once the application is on the target, and do not block it
 */
public record HeldBackObjects(List<String> adding, List<String> dropping, List<String> validating) {
  static final HeldBackObjects NONE = new HeldBackObjects(List.of(), List.of(), List.of());

  private static final String DUPLICATE_OBJECT = "42710";
  private static final String LEAVES =
      "SELECT relid::text FROM pg_partition_tree(?::regclass) WHERE isleaf";

  static HeldBackObjects of(List<DbObject> objects, Connection target) throws SQLException {
    HeldBackObjects all =
        new HeldBackObjects(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    for (DbObject object : objects) {
      if (object.is(ConstraintType.FOREIGN_KEY)) {
        all.addKey(object, target);
      } else {
        all.adding.addAll(Creation.of(object));
        all.dropping.add(
            "DROP "
                + object.keyword()
                + " IF EXISTS "
                + object.quotedName()
                + " ON "
                + object.requireTable().sql());
      }
    }
    target.rollback();
    return all;
  }

  /**
   * Before PostgreSQL 18 a partitioned table takes no key that is NOT VALID. Its partitions do, and
   * it takes theirs over once they are valid.
   */
  private void addKey(DbObject key, Connection target) throws SQLException {
    String table = key.requireTable().sql();
    boolean isValid = key.is(Fact.VALIDATED);
    boolean goesByPartitions =
        isValid
            && Sql.holds(
                target, "SELECT relkind = 'p' FROM pg_class WHERE oid = ?::regclass", table);
    for (String each : goesByPartitions ? Sql.strings(target, LEAVES, table) : List.of(table)) {
      adding.add(
          "ALTER TABLE "
              + each
              + " ADD CONSTRAINT "
              + key.quotedName()
              + " "
              + key.definition()
              + (isValid ? " NOT VALID" : ""));
      dropping.add("ALTER TABLE " + each + " DROP CONSTRAINT IF EXISTS " + key.quotedName());
      if (isValid) {
        validating.add("ALTER TABLE " + each + " VALIDATE CONSTRAINT " + key.quotedName());
      }
    }
    List<String> creating = Creation.of(key);
    validating.addAll(creating.subList(goesByPartitions ? 0 : 1, creating.size()));
  }

  /** The application works by now, so a key that cannot be validated is only reported. */
  void validate(Connection target, Findings findings) throws SQLException {
    for (String statement : validating) {
      try {
        Sql.execute(target, statement);
      } catch (SQLException e) {
        if (SqlFaults.isTransient(e)
            && !SqlFaults.is(e, SqlFaults.LOCK_TIMEOUT, SqlFaults.DEADLOCK)) {
          throw e;
        } else if (!SqlFaults.is(e, DUPLICATE_OBJECT)) {
          findings.warning(
              Code.SCHEMAS_DIFFER,
              "A foreign key is not finished: " + SqlFaults.message(e) + ".",
              "Mend that, and run on the target: " + statement + ";");
        }
      }
    }
  }
}
