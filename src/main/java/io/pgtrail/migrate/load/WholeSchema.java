package io.pgtrail.migrate.load;

import static java.util.stream.Collectors.joining;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.database.DatabaseSettings;
import io.pgtrail.migrate.database.LargeObjects;
import io.pgtrail.migrate.snapshot.Snapshot;
import io.pgtrail.migrate.snapshot.SourceMapping;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.privileges.Roles;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.LeftToCutover;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * CREATETABLES ALL: the whole database's schema by pg_dump, the tables before the rows and all else
 * after them.
 */
final class WholeSchema implements SchemaWork {
  private static final Pattern ERROR =
      Pattern.compile("(?s)pg_restore: error: (.*?)(?=\\npg_restore: |\\z)");

  /**
   * What is there already, what only an owner that the source had may say, and settings that an
   * older server lacks.
   */
  private static final Pattern HARMLESS =
      Pattern.compile(
          "\\A.*(already exists|multiple primary keys|already a partition|already an identity column)"
              + "|Command was: (COMMENT ON EXTENSION |COMMENT ON SCHEMA public |SET \\w+ = )");

  /**
   * The entries of pg_restore's list for our own capture, for large objects, and for the rows of a
   * materialized view, which is worth filling only at the cutover. The kind follows three numbers.
   */
  private static final Pattern LEFT_BEHIND =
      Pattern.compile(
          "\\d+; (0 \\d+ MATERIALIZED VIEW DATA |\\d+ \\d+ (EVENT TRIGGER - pgtrail_|BLOB|(ACL|COMMENT|SECURITY LABEL) - LARGE OBJECT))");

  /**
   * These are the entries for foreign keys, triggers and rules. The rule _RETURN is a view's query.
   */
  private static final Pattern ACTS_ON_ROWS =
      Pattern.compile("\\d+; \\d+ \\d+ (FK CONSTRAINT |TRIGGER |RULE (?!.* _RETURN ))");

  private static final Pattern ABOUT_HELD_BACK =
      Pattern.compile("Command was: COMMENT ON (CONSTRAINT|TRIGGER|RULE) ");

  /** Finds a statement that has failed inside a function, which pg_restore gives no search_path. */
  private static final Pattern IN_FUNCTION =
      Pattern.compile("(?s)\\nCONTEXT: .*?\\nCommand was: (.*);\\s*\\z");

  private static final String DUPLICATE_RELATION = "42P07";

  private final PipelineSpec spec;
  private final LoadOrder order;
  private final Connection source;
  private final ClientPrograms programs;
  private final Path directory;
  private final ApplySession session;
  private final List<String> schemas;
  private final Set<String> madeByUs = new HashSet<>();

  WholeSchema(
      PipelineSpec spec,
      LoadOrder order,
      Connection source,
      ApplySession session,
      List<TargetTable> targetTables)
      throws SQLException, IOException {
    this.spec = spec;
    this.order = order;
    this.source = source;
    this.session = session;
    this.schemas = spec.schemas(source);
    for (SourceMapping feeder :
        targetTables.stream().flatMap(targetTable -> targetTable.feeders().stream()).toList()) {
      TableMap.Route route = feeder.route();
      if (!route.source().equals(route.target()) || !route.rule().rows().keepsColumns()) {
        String problem =
            "this MAP renames or reshapes %s, and CREATETABLES ALL brings the schema just as it is."
                .formatted(route.source());
        throw route.rule().location().error(problem, "Use CREATETABLES without ALL.");
      }
    }
    Roles.inDatabase(source, spec.home().globals().schema())
        .require(session.connection(), session.endpoint());
    LargeObjects.requireReadable(source, spec.source());
    programs = new ClientPrograms(spec.home().environment(), Connections.version(source));
    directory = Files.createTempDirectory(spec.home().temporaryDirectory(), "schema");
    try {
      dump();
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  private void dump() throws IOException {
    require(
        programs.run(
            "pg_dump",
            spec.source(),
            List.of(
                "--no-password",
                "--format=custom",
                "--section=pre-data",
                "--section=post-data",
                "--no-publications",
                "--no-subscriptions",
                "--no-tablespaces",
                "--exclude-schema=" + Identifiers.quote(spec.home().globals().schema()),
                "--file=" + file("dump"))),
        "pg_dump");
    String contents =
        require(
            programs.run("pg_restore", spec.target(), List.of("--list", file("dump"))),
            "pg_restore");
    List<String> entries =
        new ArrayList<>(
            contents.lines().filter(line -> !LEFT_BEHIND.matcher(line).lookingAt()).toList());
    if (!session.isReplica() && entries.removeIf(line -> ACTS_ON_ROWS.matcher(line).lookingAt())) {
      spec.leftToCutover().noteHeldBack(Kind.CONSTRAINT, Kind.TRIGGER, Kind.RULE);
      spec.tell(
          Code.LEFT_OUT,
          LeftToCutover.notice("each foreign key, trigger and rule", session.endpoint()));
    }
    Files.write(directory.resolve("list"), entries);
  }

  private String require(ClientPrograms.Outcome outcome, String program) {
    if (outcome.status() != 0) {
      throw new Fault(
          Code.CREATE_FAILED,
          program + " failed: " + outcome.output().strip().lines().limit(3).collect(joining(" ")),
          "It needs SELECT on every table of the source, which membership in pg_read_all_data gives.");
    }
    return outcome.output();
  }

  private String file(String name) {
    return directory.resolve(name).toString();
  }

  @Override
  public boolean creates(TargetTable targetTable) {
    return true;
  }

  @Override
  public void create() throws SQLException, IOException {
    if (!spec.leftToCutover().read().wholeDatabase()) {
      DatabaseSettings settings = new DatabaseSettings(source, session);
      Stream.concat(settings.copyOwnership().stream(), settings.copyMissing().stream())
          .forEach(
              refusal -> spec.tell(Code.LEFT_OUT, refusal + " CHECK CUTOVER gives the statement."));
    }
    List<String> errors = restore("pre-data", 1);
    if (!errors.isEmpty()) {
      throw failed(errors);
    }
    // Large objects that the target has of its own are never taken for stale copies.
    boolean mayCopy = order.existing().allowsRows() || !LargeObjects.existIn(session.connection());
    session.connection().rollback();
    spec.leftToCutover().noteWholeDatabase(mayCopy);
  }

  @Override
  public void copyLargeObjects(Snapshot snapshot) throws SQLException {
    if (!spec.leftToCutover().read().largeObjects()) {
      spec.tell(
          Code.LEFT_OUT,
          "The target has large objects already, so the source's are not copied. REPLACE has them replaced.");
      return;
    }
    try (Connection reader = spec.openSource(TaskLog.Kind.LOAD)) {
      reader.setAutoCommit(false);
      snapshot.enter(reader);
      long total = new LargeObjects(reader, session).copy(oid -> true).total();
      if (total > 0) {
        spec.tell(Code.LOAD_EVENT, "Large objects that the target has now: " + total + ".");
      }
    }
  }

  @Override
  public boolean finish(boolean isLastTry) throws SQLException, IOException {
    List<String> errors = restore("post-data", order.workers());
    if (isLastTry && !errors.isEmpty()) {
      throw failed(errors);
    }
    return errors.isEmpty();
  }

  private List<String> restore(String section, int jobs) throws SQLException, IOException {
    // An empty name leaves the database to the environment, where it cannot be taken for a
    // connection string.
    ClientPrograms.Outcome outcome =
        programs.run(
            "pg_restore",
            spec.target(),
            List.of(
                "--no-password",
                "--dbname=",
                "--section=" + section,
                "--jobs=" + jobs,
                "--use-list=" + file("list"),
                file("dump")));
    List<String> errors =
        ERROR.matcher(outcome.output()).results().map(error -> error.group(1)).toList();
    if (errors.isEmpty()) {
      require(outcome, "pg_restore");
    }
    if (makeWithSearchPath(errors)) {
      // What depends on those objects has failed too.
      return restore(section, jobs);
    }
    return errors.stream()
        .filter(error -> !HARMLESS.matcher(error).find() && !madeByUs.contains(statementOf(error)))
        .filter(error -> session.isReplica() || !ABOUT_HELD_BACK.matcher(error).find())
        .map(WholeSchema::brief)
        .toList();
  }

  private static String brief(String error) {
    List<String> lines = error.replace("could not execute query: ERROR:  ", "").lines().toList();
    return lines.stream()
        .filter(line -> line.startsWith("Command was: "))
        .limit(1)
        .map(line -> " (" + line.substring(13, Math.min(113, line.length())) + ")")
        .collect(joining("", lines.isEmpty() ? "" : lines.get(0), ""));
  }

  private static String statementOf(String error) {
    Matcher statement = IN_FUNCTION.matcher(error);
    return statement.find() ? statement.group(1) : "";
  }

  /** Runs the statements that have failed inside a function, and returns whether any succeeded. */
  private boolean makeWithSearchPath(List<String> errors) throws SQLException {
    int before = madeByUs.size();
    for (String statement : errors.stream().map(WholeSchema::statementOf).toList()) {
      if (!statement.isEmpty() && !madeByUs.contains(statement)) {
        try {
          session.runDdl(
              statement,
              schemas.stream()
                  .filter(schema -> statement.contains(Identifiers.display(schema) + "."))
                  .toList());
          session.commit();
          madeByUs.add(statement);
        } catch (SQLException e) {
          session.connection().rollback();
          // If an earlier load has made it, it is as good as made. Other errors pg_restore has
          // told.
          if (SqlFaults.is(e, DUPLICATE_RELATION)) {
            madeByUs.add(statement);
          }
        }
      }
    }
    return madeByUs.size() > before;
  }

  private Fault failed(List<String> errors) {
    return new Fault(
        Code.CREATE_FAILED,
        "pg_restore could not create all of the schema in "
            + spec.target()
            + ":\n"
            + errors.stream().limit(10).collect(joining("\n"))
            + (errors.size() > 10 ? "\nand " + (errors.size() - 10) + " more." : ""),
        "Untrusted extensions have to be created on the target first, and "
            + spec.target().role()
            + " must be a member of the owners. Then run the LOAD again: it keeps what is there.");
  }

  @Override
  public void close() throws IOException {
    for (Path file : Home.list(directory)) {
      Files.delete(file);
    }
    Files.deleteIfExists(directory);
  }
}
