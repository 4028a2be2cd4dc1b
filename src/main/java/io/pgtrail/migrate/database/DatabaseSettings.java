package io.pgtrail.migrate.database;

import static java.util.stream.Collectors.joining;

import io.pgtrail.migrate.SchemaDifference;
import io.pgtrail.migrate.SchemaDifference.Topic;
import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.SqlText;
import io.pgtrail.schema.privileges.Ownership;
import io.pgtrail.target.postgres.ApplySession;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The settings of a database and of its roles, its owner and its grants. No event trigger tells of
 * them, and pg_dump leaves them out.
 */
public final class DatabaseSettings {
  /** A fence is no setting of the application's, and only pgtrail's roles run as replica. */
  private static final String ALL =
      """
      SELECT coalesce(rolname, ''), setdatabase <> 0, name, value
      FROM pg_db_role_setting LEFT JOIN pg_roles ON oid = setrole, pg_options_to_table(setconfig) setting(name, value)
      WHERE (setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database()) OR (setdatabase = 0 AND setrole <> 0))
        AND (setrole, name) <> (0, 'default_transaction_read_only') AND name <> 'session_replication_role'
      """;

  private static final String OWNERSHIP =
      "SELECT pg_get_userbyid(datdba), array_to_string(coalesce(datacl, acldefault('d', datdba)), ',') FROM pg_database WHERE datname = current_database()";

  /** The server stores these as lists of names, and takes them back only name by name. */
  private static final Set<String> LISTS =
      Set.of(
          "search_path",
          "temp_tablespaces",
          "session_preload_libraries",
          "local_preload_libraries");

  private static final Pattern ELEMENT = Pattern.compile("\"(?:[^\"]|\"\")*+\"|[^\\s,]+");

  /** A setting and whom it is for: {@code role} is empty for all. */
  private record Key(String role, boolean isInDatabase, String name) {
    @Override
    public String toString() {
      return "setting "
          + name
          + (role.isEmpty()
              ? " of the database"
              : " of role " + Identifiers.display(role) + (isInDatabase ? " in the database" : ""));
    }
  }

  private final Connection source;
  private final ApplySession target;
  private final String database;

  public DatabaseSettings(Connection source, ApplySession target) {
    this.source = source;
    this.target = target;
    this.database = "DATABASE " + Identifiers.quote(target.endpoint().database());
  }

  private static Map<Key, String> read(Connection connection) throws SQLException {
    Map<Key, String> sorted = new TreeMap<>(Comparator.comparing(Key::toString));
    sorted.putAll(
        Sql.map(
            connection,
            ALL,
            row -> new Key(row.getString(1), row.getBoolean(2), row.getString(3)),
            row -> row.getString(4)));
    return sorted;
  }

  private static Ownership ownership(Connection connection) throws SQLException {
    return Sql.one(connection, OWNERSHIP, row -> new Ownership(row.getString(1), row.getString(2)));
  }

  public List<SchemaDifference> differences() throws SQLException {
    Map<Key, String> wanted = read(source);
    Map<Key, String> found = read(target.connection());
    Set<String> roles =
        Set.copyOf(Sql.strings(target.connection(), "SELECT rolname FROM pg_roles"));
    List<SchemaDifference> differences = new ArrayList<>();
    wanted.forEach(
        (key, value) -> {
          if (!value.equals(found.get(key)) && (key.isInDatabase() || roles.contains(key.role()))) {
            String problem = key + (found.containsKey(key) ? " has another value" : " is missing");
            differences.add(
                new SchemaDifference(
                    key.name().contains(".") ? Topic.OWN_SETTINGS : Topic.SETTINGS,
                    problem,
                    List.of(setting(key, value))));
          }
        });
    found.keySet().stream()
        .filter(key -> key.isInDatabase() && !wanted.containsKey(key))
        .forEach(
            key ->
                differences.add(
                    new SchemaDifference(
                        Topic.SETTINGS,
                        key + " is only on the target",
                        List.of(alter(key) + " RESET " + nameOf(key)))));
    List<String> privileges =
        ownership(target.connection())
            .statementsTo(ownership(source), database, Connections.version(target.connection()));
    if (!privileges.isEmpty()) {
      differences.add(
          new SchemaDifference(
              Topic.PRIVILEGES, "the database has another owner or other grants", privileges));
    }
    target.connection().rollback();
    return differences;
  }

  /**
   * Gives the target the settings in the database that it lacks, and leaves those that it has.
   * Libraries are left out, since one that the target lacks would keep everybody from logging in.
   * Returns what could not be set.
   */
  public List<String> copyMissing() throws SQLException {
    Map<Key, String> found = read(target.connection());
    List<String> refused = new ArrayList<>();
    for (Map.Entry<Key, String> setting : read(source).entrySet()) {
      Key key = setting.getKey();
      if (key.isInDatabase() && !found.containsKey(key) && !key.name().endsWith("_libraries")) {
        attempt("The " + key, List.of(setting(key, setting.getValue())), refused);
      }
    }
    target.connection().rollback();
    return refused;
  }

  /** Returns the statements that give a new role its settings for all databases. */
  List<String> statementsFor(String role) throws SQLException {
    return read(source).entrySet().stream()
        .filter(
            each ->
                !each.getKey().isInDatabase()
                    && each.getKey().role().equals(role)
                    && !each.getKey().name().endsWith("_libraries"))
        .map(each -> setting(each.getKey(), each.getValue()))
        .toList();
  }

  /** Gives the database the source's owner and grants, and returns what could not be given. */
  public List<String> copyOwnership() throws SQLException {
    List<String> refused = new ArrayList<>();
    Ownership wanted = ownership(source);
    if (!wanted.owner().equals(ownership(target.connection()).owner())) {
      attempt(
          "The database's owner",
          List.of("ALTER " + database + " OWNER TO " + Identifiers.quote(wanted.owner())),
          refused);
    }
    attempt(
        "The database's grants",
        ownership(target.connection())
            .grantsTo(wanted, database, Connections.version(target.connection())),
        refused);
    return refused;
  }

  private void attempt(String what, List<String> statements, List<String> refused)
      throws SQLException {
    try {
      Sql.execute(target.connection(), String.join("; ", statements));
      target.commit();
    } catch (SQLException e) {
      if (SqlFaults.isTransient(e)) {
        throw e;
      }
      target.connection().rollback();
      refused.add(what + " could not be copied: " + SqlFaults.message(e) + ".");
    }
  }

  private String alter(Key key) {
    return key.role().isEmpty()
        ? "ALTER " + database
        : "ALTER ROLE "
            + Identifiers.quote(key.role())
            + (key.isInDatabase() ? " IN " + database : "");
  }

  private static String nameOf(Key key) {
    return Stream.of(key.name().split("\\.")).map(Identifiers::quote).collect(joining("."));
  }

  private String setting(Key key, String value) {
    Stream<String> values =
        LISTS.contains(key.name()) && !value.isEmpty()
            ? ELEMENT.matcher(value).results().map(element -> SqlText.unquote(element.group()))
            : Stream.of(value);
    return alter(key)
        + " SET "
        + nameOf(key)
        + " = "
        + values.map(Sql::literal).collect(joining(", "));
  }
}
