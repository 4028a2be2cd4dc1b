package io.pgtrail.admin.pipeline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.Login;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.extract.ddl.DdlCapture;
import io.pgtrail.mapping.Selection;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.load.Load;
import io.pgtrail.migrate.load.LoadOrder;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Listing;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.runtime.status.Statistics;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.trail.Purge;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * All of a first replication: checks, parameter files, groups, the load, and the stream. What is
 * done already is not done again.
 */
public final class PipelineSetup {
  private static final String HEADING = "Written by pgtrail replicate";

  /**
   * What the operator asks for. The addresses may be left out once the pipeline exists.
   *
   * @param schemas the target's name for some of the source's schemas
   * @param addsIdentity whether later tables without a key may get REPLICA IDENTITY FULL too
   */
  public record Request(
      @Nullable String source,
      @Nullable String target,
      List<TablePattern> tables,
      Map<String, String> schemas,
      boolean addsIdentity) {
    private String options() {
      return (tables.isEmpty()
              ? ""
              : " --tables " + tables.stream().map(String::valueOf).collect(joining(",")))
          + schemas.entrySet().stream()
              .map(
                  pair ->
                      " --map "
                          + Identifiers.display(pair.getKey())
                          + "="
                          + Identifiers.display(pair.getValue()))
              .collect(joining());
    }
  }

  /**
   * What a new pipeline would be.
   *
   * @param keyless the tables that would get REPLICA IDENTITY FULL, or their key as identity
   */
  public record Plan(
      String source,
      String target,
      List<TableName> tables,
      List<TableName> keyless,
      String extractFile,
      String replicatFile,
      List<Findings.Finding> findings) {}

  private final Admin admin;
  private final Home home;
  private final Request request;
  private final NamedPipeline pipeline;

  public PipelineSetup(Admin admin, String name, Request request) {
    this.admin = admin;
    this.home = admin.home();
    this.request = request;
    this.pipeline = new NamedPipeline(admin, name);
  }

  public NamedPipeline pipeline() {
    return pipeline;
  }

  /** Whether there is such a pipeline. Fails if the name is that of another. */
  public boolean exists() throws IOException {
    if (!pipeline.exists()) {
      return false;
    }
    Path file = home.parameterPath(pipeline.groups().get(0));
    String heading =
        Files.exists(file) ? TextInput.lines(file).stream().findFirst().orElse("") : "";
    boolean isSame =
        heading.startsWith("-- " + HEADING)
            && (request.options().isEmpty() || heading.equals("-- " + heading()))
            && isSameDatabase("source", request.source())
            && isSameDatabase("target", request.target());
    if (!isSame) {
      throw new Fault(
          Code.GROUP_EXISTS,
          "The groups "
              + Listing.of(pipeline.groups())
              + " of this home are for other databases or tables.",
          "Choose another --name. To change that pipeline, edit its files in "
              + home.shorten(DurableFiles.directoryOf(file))
              + "; to end it, run with --remove alone.");
    }
    return true;
  }

  /** Whether it only has to be resumed. A password that comes with it replaces the stored one. */
  public boolean isSetUp() throws IOException {
    return exists() && pipeline.isSetUp();
  }

  private String heading() {
    return (HEADING + request.options()).replaceAll("\\p{Cntrl}", " ");
  }

  private boolean isSameDatabase(String side, @Nullable String address) throws IOException {
    if (address == null) {
      return true;
    }
    Endpoint stored =
        Logins.resolve(
            home,
            new Login(null, pipeline.alias(side), Login.DEFAULT_DOMAIN, null, null),
            home.environment());
    return stored.toString().equals(endpoint(side, address).toString());
  }

  /** Without a password that comes from the environment, which is not ours to store. */
  private Endpoint endpoint(String side, @Nullable String address) {
    if (address == null) {
      throw new Fault(
          Code.BAD_COMMAND,
          "The " + side + " is not named.",
          "Add --" + side + " postgresql://user@host:5432/database.");
    }
    Map<String, String> environment = new HashMap<>(home.environment());
    environment.remove("PGPASSWORD");
    return Endpoint.parse(address, null, environment);
  }

  private Endpoint login(String side, @Nullable String address) {
    return Endpoint.parse(endpoint(side, address).url(), null, home.environment());
  }

  /** Looks at both servers, and changes nothing. */
  public Plan plan() throws IOException {
    Endpoint source = login("source", request.source());
    Endpoint target = login("target", request.target());
    SourceId targetId = Admin.on(target, "check the target", PipelineSetup::identify);
    return Admin.on(
        source,
        "check the source",
        connection -> {
          if (targetId.equals(identify(connection)) && request.schemas().isEmpty()) {
            throw new Fault(
                Code.BAD_COMMAND,
                "The source and the target are the same database.",
                "Name another target, or another schema with --map.");
          }
          boolean takesDdl =
              new DdlCapture(connection, source, home.globals().schema()).isAllowed();
          String statements =
              (takesDdl
                      ? "DDL INCLUDE MAPPED\n"
                          + (request.addsIdentity() ? "DDLOPTIONS ADDTRANDATA\n" : "")
                      : "")
                  + tableStatements(connection);
          ExtractParameters parameters =
              ExtractParameters.read(ParameterFile.received("--tables", statements), "");
          Selection selection =
              new Selection(parameters, source.database(), home.globals().schema());
          List<SourceTable> tables =
              SourceTable.all(connection).stream()
                  .filter(
                      table ->
                          !table.partitioned()
                              && table.logged()
                              && selection.takes(table.lineage()))
                  .toList();
          Findings findings = new Findings();
          pipeline.checkSource(connection, source, parameters, findings);
          pipeline.checkTarget(
              target,
              tables.stream()
                  .map(table -> table.lineage().stream().map(this::onTarget).toList())
                  .toList(),
              referring(connection, tables),
              findings);
          if (!takesDdl) {
            findings.warning(
                Code.DDL_NOT_REPLICATED,
                "Schema changes will not be replicated, since "
                    + source.role()
                    + " may not create event triggers.",
                "Make them on the target first. Or, after the set-up, have a superuser run "
                    + ddlScript()
                    + " on the source, add DDL INCLUDE MAPPED to "
                    + home.parameterPath(pipeline.groups().get(0))
                    + ", and start again.");
          }
          if (tables.isEmpty()) {
            findings.error(
                new Fault(
                    Code.TABLE_UNKNOWN,
                    "Database " + source.database() + " has no table to replicate.",
                    "Check the address, and --tables."));
          }
          return new Plan(
              source.toString(),
              target.toString(),
              tables.stream().map(SourceTable::name).toList(),
              tables.stream().filter(table -> !table.hasIdentity()).map(SourceTable::name).toList(),
              pipeline.extractFile(heading(), statements),
              pipeline.replicatFile(heading(), mapStatements(tables)),
              findings.all());
        });
  }

  private TableName onTarget(TableName table) {
    return new TableName(
        request.schemas().getOrDefault(table.schema(), table.schema()), table.name());
  }

  /** The targets of those tables that have a foreign key to one of them. */
  private Set<TableName> referring(Connection source, List<SourceTable> tables)
      throws SQLException {
    Set<Integer> oids =
        Set.copyOf(
            Sql.query(
                source,
                "SELECT conrelid FROM pg_constraint WHERE contype = 'f' AND confrelid = ANY (?::oid[])",
                row -> Sql.oid(row, "conrelid"),
                (Object)
                    tables.stream().mapToLong(table -> Sql.oidParameter(table.oid())).toArray()));
    return tables.stream()
        .filter(table -> oids.contains(table.oid()))
        .map(table -> onTarget(table.name()))
        .collect(Collectors.toSet());
  }

  private Path ddlScript() {
    return DdlCapture.scriptFile(home, pipeline.groups().get(0));
  }

  /** By the server's start, which any role may read, unlike its system identifier. */
  private static SourceId identify(Connection connection) throws SQLException {
    return new SourceId(
        Long.parseLong(
            Sql.string(
                connection,
                "SELECT (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::int8")),
        connection.getCatalog());
  }

  /** An extension fills its own tables on the target. */
  private String tableStatements(Connection source) throws SQLException {
    return (request.tables().isEmpty()
            ? "TABLE *.*;\n"
            : request.tables().stream().map(table -> "TABLE " + table + ";\n").collect(joining()))
        + Sql.query(
                source,
                "SELECT nspname, relname FROM pg_depend JOIN pg_class c ON c.oid = objid JOIN pg_namespace n ON n.oid = relnamespace"
                    + " WHERE classid = 'pg_class'::regclass AND deptype = 'e' AND relkind = 'r'",
                row -> new TableName(row.getString(1), row.getString(2)))
            .stream()
            .map(table -> "TABLEEXCLUDE " + table + "\n")
            .collect(joining());
  }

  private String mapStatements(List<SourceTable> tables) {
    List<String> schemas = tables.stream().map(table -> table.name().schema()).distinct().toList();
    for (String schema : request.schemas().keySet()) {
      if (!schemas.contains(schema)) {
        throw new Fault(
            Code.BAD_COMMAND,
            "--map names the schema " + schema + ", which has none of the tables.",
            Spelling.suggestion(schema, schemas) + "Write --map source=target.");
      }
    }
    return request.schemas().isEmpty()
        ? "MAP *.*, TARGET *.*;\n"
        : schemas.stream()
            .map(
                schema ->
                    "MAP "
                        + Identifiers.display(schema)
                        + ".*, TARGET "
                        + Identifiers.display(request.schemas().getOrDefault(schema, schema))
                        + ".*;\n")
            .collect(joining());
  }

  /**
   * The operator has agreed to the plan. If it fails, nothing of it stays but the replica
   * identities.
   */
  public void setUp(Plan plan) throws IOException {
    for (TableName table : plan.keyless()) {
      admin
          .as(login("source", request.source()))
          .trandata()
          .add(Words.whole(table.sql(), Words::tablePattern), false, identity -> {});
    }
    try {
      pipeline.setUp(
          endpoint("source", request.source()),
          endpoint("target", request.target()),
          plan.extractFile(),
          plan.replicatFile());
    } catch (Fault fault) {
      pipeline.remove();
      throw fault;
    }
    if (!takesDdl()) {
      DurableFiles.publish(
          ddlScript(),
          admin.as(login("source", request.source())).ddl().installation().getBytes(UTF_8));
    }
  }

  /** Starts the Extract, and returns what loads the tables. */
  public MigrationAdmin startCapture() throws IOException {
    if (request.source() != null && request.target() != null) {
      pipeline.store("source", endpoint("source", request.source()));
      pipeline.store("target", endpoint("target", request.target()));
    }
    admin.processes().start(pipeline.extract(), null);
    return admin.migration(pipeline.replicat(), null);
  }

  /** Loads what has not been, by what {@link #startCapture} has returned. */
  public List<Load.Loaded> load(MigrationAdmin migration, boolean wholeSchema, boolean replaces)
      throws IOException {
    if (hasStreamed() && takesDdl()) {
      // The trail has any new table, and the source's may be ahead of the target's until it is
      // applied.
      return List.of();
    }
    return migration.load(
        new LoadOrder(
            null,
            wholeSchema ? TableRecord.Creating.ALL : TableRecord.Creating.TABLES,
            replaces && !hasStreamed()
                ? LoadOrder.Existing.REPLACE
                : LoadOrder.Existing.KEEP_LOADED,
            CopyWorkers.usualWorkers()));
  }

  /** Whether the first load is behind it, as the Replicat starts only after that. */
  public boolean hasStreamed() throws IOException {
    // A load moves the Replicat too, where DDL has come in its way.
    return new RetentionMark(home, pipeline.replicat()).hasMoved()
        && (Status.read(home, pipeline.replicat().name()) != null
            || TaskLog.read(home, pipeline.replicat().name()).outcomes().stream()
                .noneMatch(
                    task ->
                        task.kind() == TaskLog.Kind.LOAD && task.status() != TaskLog.Status.DONE));
  }

  private boolean takesDdl() throws IOException {
    return pipeline.extract().extractParameters(home).common().ddl().isOn();
  }

  public void startApplying() throws IOException {
    admin.processes().start(pipeline.replicat(), null);
  }

  /** Fails if a group has ended. There is no Manager, so this also purges the trail. */
  public List<GroupView> tend() throws IOException {
    Purge.finishedFiles(home.trail(pipeline.trail()), 1, Instant.now());
    List<GroupView> views =
        List.of(
            admin.monitor().view(pipeline.extract()), admin.monitor().view(pipeline.replicat()));
    for (GroupView view : views) {
      if (view.pid() == null) {
        throw new Fault(
            Code.GROUP_FAILED,
            view.title() + " has ended. " + requireNonNullElse(view.failure(), "It was stopped."),
            view.failure() == null ? "This command resumes it." : "Then run this command again.");
      }
    }
    return views;
  }

  /** How many changes the Replicat has applied since its start; -1 if it does not say. */
  public long applied() throws IOException {
    try {
      return admin.processes().statistics(pipeline.replicat(), false).stream()
          .filter(entry -> entry.period() == Statistics.Period.TOTAL)
          .mapToLong(entry -> entry.counts().operations())
          .sum();
    } catch (Fault notNow) {
      return -1;
    }
  }
}
