package io.pgtrail.extract.publication;

import static java.util.stream.Collectors.joining;

import io.pgtrail.extract.Registration;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.BriefLocks;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * The publications that an Extract keeps for itself. They are a small pool because adding a table
 * locks a publication until commit, and they list leaf tables one by one, so that no table is ever
 * published before it is known to have a replica identity.
 */
public final class OwnPublications {
  private static final int POOL_SIZE = 8;

  private final Registration registration;
  private final Endpoint endpoint;

  public OwnPublications(Registration registration, Endpoint endpoint) {
    this.registration = registration;
    this.endpoint = endpoint;
  }

  public static List<String> names(String slot) {
    return IntStream.range(0, POOL_SIZE).mapToObj(i -> slot + "_" + i).toList();
  }

  public static String grant(Endpoint endpoint) {
    return "GRANT CREATE ON DATABASE %s TO %s;"
        .formatted(Identifiers.display(endpoint.database()), endpoint.role());
  }

  /** Creates the publications empty, and returns false if the role lacks the right. */
  public static boolean create(Connection connection, List<String> names) throws SQLException {
    // On 18, an identity with a generated column that is not published blocks the table's updates.
    String options =
        Connections.version(connection) >= 18 ? " WITH (publish_generated_columns = stored)" : "";
    return Sql.succeeds(
        connection,
        names.stream()
            .map(name -> "CREATE PUBLICATION " + Identifiers.quote(name) + options)
            .collect(joining(";")),
        SqlFaults.NO_RIGHT);
  }

  public static void drop(Connection connection, List<String> names) throws SQLException {
    if (!names.isEmpty()) {
      Sql.execute(
          connection,
          "DROP PUBLICATION IF EXISTS "
              + names.stream().map(Identifiers::quote).collect(joining(", ")));
    }
  }

  /** Returns, for each published table's OID, the publication that lists it. */
  public Map<Integer, String> members(Connection connection) throws SQLException {
    return Sql.map(
        connection,
        "SELECT prrelid, pubname FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname::text = ANY (?)",
        row -> Sql.oid(row, "prrelid"),
        row -> row.getString("pubname"),
        (Object) registration.publications().toArray(String[]::new));
  }

  /**
   * Adds a table before the slot exists. It takes no SHARE lock, since creating the slot waits for
   * the table's writers.
   */
  void addBeforeSlot(Connection connection, SourceTable table) throws SQLException {
    alter(connection, table, () -> publish(connection, table));
  }

  /**
   * Adds a table at a moment when nobody is writing it, so that each of its rows is either there
   * already or will be in the stream.
   *
   * @param marks whether a marker in the WAL says if it had rows. It commits with the table's
   *     joining, so no crash can part the two
   * @return whether it had rows
   */
  boolean addWhileCapturing(Connection connection, SourceTable table, boolean marks)
      throws SQLException {
    return alter(
        connection,
        table,
        () -> {
          Sql.execute(connection, "LOCK TABLE ONLY " + table.name().sql() + " IN SHARE MODE");
          publish(connection, table);
          boolean filled = mayHaveRows(connection, table);
          if (marks) {
            new LoadMarker(table.oid(), filled).emit(connection, registration);
          }
          return filled;
        });
  }

  /**
   * Takes a table to have rows if it cannot quickly be shown to be empty. The caller's lock blocks
   * the application's writes, and a scan of many dead tuples would prolong that.
   */
  private static boolean mayHaveRows(Connection connection, SourceTable table) throws SQLException {
    Sql.execute(connection, "SAVEPOINT look; SET LOCAL statement_timeout = 500");
    try {
      return Sql.holds(connection, "SELECT true FROM ONLY " + table.name().sql() + " LIMIT 1");
    } catch (SQLException tooSlowOrHiddenByAPolicy) {
      return true;
    } finally {
      Sql.execute(connection, "ROLLBACK TO look");
    }
  }

  void remove(Connection connection, SourceTable table, String publication) throws SQLException {
    alter(
        connection,
        table,
        () -> {
          Sql.execute(connection, statement(publication, "DROP", table));
          return true;
        });
  }

  private static String statement(String publication, String verb, SourceTable table) {
    return "ALTER PUBLICATION %s %s TABLE ONLY %s"
        .formatted(Identifiers.quote(publication), verb, table.name().sql());
  }

  private boolean publish(Connection connection, SourceTable table) throws SQLException {
    Sql.execute(connection, statement(registration.publications().get(0), "ADD", table));
    if (!Sql.holds(
        connection,
        "SELECT to_regclass(?) = ?::oid",
        table.name().sql(),
        Sql.oidParameter(table.oid()))) {
      throw new SQLException(
          "another table has taken the name " + table.name(), SqlFaults.UNDEFINED_TABLE);
    }
    String refusal = table.whyWritesWouldFail(connection);
    if (refusal != null) {
      throw new Fault(
          Code.NO_REPLICA_IDENTITY,
          "Publishing %s would make the application's writes fail: %s."
              .formatted(table.name(), refusal),
          "Give it a primary key and REPLICA IDENTITY DEFAULT, or leave it out with TABLEEXCLUDE.");
    }
    return true;
  }

  private boolean alter(Connection connection, SourceTable table, Sql.Work<Boolean> work)
      throws SQLException {
    try {
      return BriefLocks.run(connection, table.name(), work);
    } catch (SQLException e) {
      if (!SqlFaults.is(e, SqlFaults.NO_RIGHT)) {
        throw e;
      }
      List<String> otherOwners =
          Sql.strings(
              connection,
              "SELECT DISTINCT pg_get_userbyid(pubowner) FROM pg_publication WHERE pubname::text = ANY (?) AND NOT pg_has_role(pubowner, 'USAGE')",
              (Object) registration.publications().toArray(String[]::new));
      if (otherOwners.isEmpty()) {
        throw table.notOwned(endpoint, "publish it");
      }
      throw SqlFaults.rightMissing(
          "The Extract's publications belong to " + otherOwners.get(0) + ", who registered it.",
          endpoint,
          registration.publications().stream()
              .map(name -> "ALTER PUBLICATION " + name + " OWNER TO " + endpoint.role() + ";")
              .collect(joining(" ")));
    }
  }
}
