package io.pgtrail.extract.ddl;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.config.DdlRules;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.TableRule;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.extract.Registration;
import io.pgtrail.extract.publication.OwnPublications;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Notices;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Formats;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.schema.Catalog;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Puts the capture of DDL on a source, says how it stands there, and takes it off again. All
 * Extracts of a database share it.
 */
public final class DdlCapture {

  private static final int TRIGGERS = 4;

  /** An Extract that has asked for DDL, and whether the log is in its publications. */
  public record Subscriber(String slot, boolean published) {}

  /** The state of DDL capture in one database; {@code old} if an earlier release installed it. */
  public record Standing(
      boolean installed, boolean enabled, boolean old, List<Subscriber> subscribers) {
    int version() {
      return old ? 1 : CaptureScript.VERSION;
    }
  }

  public static final String RENEWAL =
      "It can delay or fail the application's DDL, and describes fewer kinds of object. To renew it, have a superuser run what INFO DDL, SQL prints after DBLOGIN, once all its Extracts are of this release.";

  private final Connection connection;
  private final Endpoint endpoint;
  private final String schema;

  public DdlCapture(Connection connection, Endpoint endpoint, String schema) {
    this.connection = connection;
    this.endpoint = endpoint;
    this.schema = schema;
  }

  /** Returns the file in which an Extract leaves the SQL that a superuser has to run. */
  public static Path scriptFile(Home home, GroupName extract) {
    return home.reportFile(extract, "ddl.sql");
  }

  public static TableName log(String schema) {
    return new TableName(schema, "ddl_log");
  }

  private String own(String name) {
    return new TableName(schema, name).sql();
  }

  public Standing standing() throws SQLException {
    if (new Catalog(connection)
        .existing(List.of(new TableName(schema, "ddl_captures")))
        .isEmpty()) {
      return new Standing(false, false, false, List.of());
    }
    return new Standing(
        true,
        Sql.holds(
            connection,
            "SELECT count(*) = ? AND coalesce(current_setting('event_triggers', true), 'on') = 'on' FROM pg_event_trigger WHERE evtname LIKE 'pgtrail\\_ddl\\_%' AND evtenabled = 'A'",
            TRIGGERS),
        Sql.holds(connection, "SELECT to_regproc(?) IS NULL", own("ddl_seed")),
        Sql.query(
            connection,
            "SELECT slot, format_version, EXISTS (SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = to_regclass(?) AND pubname = own[1]) FROM "
                + own("ddl_captures")
                + " ORDER BY 1",
            row -> {
              Formats.requireVersion(
                  "The DDL capture in " + endpoint, row.getInt(2), CaptureScript.VERSION);
              return new Subscriber(row.getString(1), row.getBoolean(3));
            },
            log(schema).sql()));
  }

  /** Returns the reason why DDL does not reach this Extract, or null if it does. */
  public @Nullable String obstacle(Registration registration) throws SQLException {
    Standing standing = standing();
    return !standing.installed()
        ? "DDL is not captured: its capture has been removed from the source. RESTART the Extract to put it back."
        : !standing.enabled()
            ? "DDL is not captured: the event triggers pgtrail_ddl_* are disabled or gone. RESTART the Extract to enable them, and make the missed changes on the target."
            : !standing.subscribers().contains(new Subscriber(registration.slot(), true))
                ? "DDL is not captured: "
                    + log(schema)
                    + " is not in the Extract's publications. RESTART the Extract to put it back."
                : null;
  }

  /**
   * Returns whether the role has the rights for {@link #subscribe}. It finds out by trying, since
   * managed services allow event triggers without the superuser attribute.
   */
  public boolean isAllowed() throws SQLException {
    Standing standing = standing();
    if (standing.enabled()) {
      return Sql.holds(
          connection,
          "SELECT has_function_privilege(?, 'EXECUTE')",
          own("ddl_unsubscribe") + "(text)");
    }
    return Sql.inTransaction(
        connection,
        () -> {
          // The server checks the right before it looks for the function, so the probe creates
          // nothing.
          try {
            Sql.execute(
                connection,
                "CREATE EVENT TRIGGER pgtrail_probe ON sql_drop EXECUTE FUNCTION pgtrail_none()");
            return true;
          } catch (SQLException e) {
            connection.rollback();
            return !SqlFaults.is(e, SqlFaults.NO_RIGHT);
          }
        });
  }

  /** Returns the SQL that a superuser has to run to install or renew the capture for this role. */
  public String missingSql() throws SQLException {
    Standing standing = standing();
    CaptureScript script = new CaptureScript(schema, endpoint.user());
    return standing.old()
        ? inTransaction(script.renew() + script.enable(CaptureScript.VERSION) + script.grant())
        : neededSql(standing);
  }

  /** An old capture stays old here, since Extracts of the old release may share it. */
  private String neededSql(Standing standing) {
    CaptureScript script = new CaptureScript(schema, endpoint.user());
    return inTransaction(
        (standing.installed() ? "" : script.install())
            + (standing.enabled() ? "" : script.enable(standing.version()))
            + script.grant());
  }

  private static String inTransaction(String statements) {
    return "BEGIN ISOLATION LEVEL READ COMMITTED;\nSET LOCAL pgtrail.inside = on;\n"
        + statements
        + "COMMIT;\n";
  }

  /** Has the source log how all its objects are now. An old capture keeps that to itself. */
  public void seed(String lockTimeout) throws SQLException {
    Standing standing = standing();
    if (standing.installed() && !standing.old()) {
      Sql.inTransaction(
          connection,
          () -> {
            Sql.execute(
                connection,
                "SET LOCAL lock_timeout = "
                    + Sql.literal(lockTimeout)
                    + "; SELECT "
                    + own("ddl_seed")
                    + "()");
            return true;
          });
    }
  }

  /**
   * Installs DDL capture if need be, and subscribes the Extract. If the role lacks the right, it
   * writes the SQL to {@code file} and fails.
   */
  public void subscribe(
      Registration registration,
      ExtractParameters parameters,
      List<String> named,
      Path file,
      Notices notices)
      throws SQLException, IOException {
    if (registration.publications().isEmpty()) {
      throw SqlFaults.rightMissing(
          "DDL travels in the Extract's own publications, and it was registered without any.",
          endpoint,
          OwnPublications.grant(endpoint) + " Then set it up anew.");
    }
    if (!isAllowed()) {
      DurableFiles.publish(file, neededSql(standing()).getBytes(UTF_8));
      throw new Fault(
          Code.RIGHT_MISSING,
          "DDL is captured by event triggers, which %s may not %s."
              .formatted(endpoint.role(), standing().enabled() ? "use" : "create or enable"),
          "Have a superuser run %s in database %s on %s, and try again. INFO DDL, SQL prints the same."
              .formatted(file, endpoint.database(), endpoint.hosts()));
    }
    // The advisory lock keeps Extracts that start together from installing the capture twice.
    Sql.strings(connection, "SELECT pg_advisory_lock(hashtext('pgtrail'), 0)");
    try {
      Standing standing = standing();
      if (!standing.enabled()) {
        Sql.execute(connection, neededSql(standing));
        notices.tell(
            standing.installed() ? Code.DDL_NOT_REPLICATED : Code.DDL_EVENT,
            standing.installed()
                ? "The capture of DDL was disabled, and is enabled again. Make the changes that it has missed on the target."
                : "Installed the capture of DDL in schema %s of database %s."
                    .formatted(schema, endpoint.database()));
      }
      if (standing.old()) {
        notices.tell(
            Code.DDL_EVENT,
            "The capture of DDL in database " + endpoint.database() + " is an old one. " + RENEWAL);
      }
      Sql.strings(
          connection,
          "SELECT %s(ROW(?, ?, ?::text[], ?::text[], ?::text[], ?::text[], ?, ?)::%s)"
              .formatted(own("ddl_subscribe"), own("ddl_captures")),
          registration.slot(),
          standing.version(),
          registration.publications().toArray(String[]::new),
          named.toArray(String[]::new),
          patterns(parameters.tables().stream().map(TableRule::pattern)),
          patterns(parameters.excluded().stream()),
          parameters.common().ddl().has(DdlRules.Option.ADDTRANDATA),
          parameters.common().ddl().imageBytes());
    } finally {
      Sql.execute(connection, "ROLLBACK; SELECT pg_advisory_unlock(hashtext('pgtrail'), 0)");
    }
  }

  private String[] patterns(Stream<TablePattern> tables) {
    return tables
        .filter(table -> table.database().matches(endpoint.database()))
        .map(table -> table.schema().like() + "\u0001" + table.table().like())
        .toArray(String[]::new);
  }

  public boolean serves(Registration registration) throws SQLException {
    return standing().subscribers().stream()
        .anyMatch(subscriber -> subscriber.slot().equals(registration.slot()));
  }

  public void unsubscribe(Registration registration) throws SQLException {
    if (serves(registration)) {
      Sql.strings(connection, "SELECT " + own("ddl_unsubscribe") + "(?)", registration.slot());
    }
  }
}
