package io.pgtrail.admin.pipeline;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.extract.ddl.DdlCapture;
import io.pgtrail.mapping.Selection;
import io.pgtrail.migrate.load.DatabaseReadiness;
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
import io.pgtrail.runtime.home.Home;
import io.pgtrail.target.postgres.ApplySession;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Checks both servers for a pipeline, and drafts its parameter files. It changes nothing.
 *
 * @param isOwn picks the tables whose rows on the target may be the pipeline's own
 */
record PipelinePlanner(
    Home home, PipelineRequest request, NamedPipeline pipeline, Predicate<List<TableName>> isOwn) {
  private static final String EXTENSIONS_TABLES =
      """
      SELECT nspname, relname FROM pg_depend JOIN pg_class c ON c.oid = objid JOIN pg_namespace n ON n.oid = relnamespace
      WHERE classid = 'pg_class'::regclass AND deptype = 'e' AND relkind = 'r'
      """;
  private static final String READABLE_TABLES =
      """
      SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p') AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid)
      """;
  private static final Sql.RowReader<TableName> NAME =
      row -> new TableName(row.getString(1), row.getString(2));

  PipelineSetup.Plan plan(Endpoint source, Endpoint target) throws IOException {
    SourceId targetId = Admin.on(target, "check the target", PipelinePlanner::identify);
    return Admin.on(
        source, "check the source", connection -> plan(connection, source, target, targetId));
  }

  private PipelineSetup.Plan plan(
      Connection connection, Endpoint source, Endpoint target, SourceId targetId)
      throws SQLException, IOException {
    PipelineChoice choice = request.choice();
    boolean takesDdl = new DdlCapture(connection, source, home.globals().schema()).isAllowed();
    String statements = (takesDdl ? ddlStatements() : "") + tableStatements(connection);
    ExtractParameters parameters =
        ExtractParameters.read(ParameterFile.received("the choice of tables", statements), "");
    Selection selection = new Selection(parameters, source.database(), home.globals().schema());
    List<SourceTable> tables =
        SourceTable.all(connection).stream()
            .filter(table -> !table.partitioned() && table.logged())
            .filter(table -> selection.takes(table.lineage()))
            .toList();
    List<TableName> names = tables.stream().map(SourceTable::name).toList();

    Findings findings = new Findings();
    boolean isOntoItself =
        targetId.equals(identify(connection))
            && names.stream().anyMatch(name -> choice.onTarget(name).equals(name));
    checkNames(names, isOntoItself, source, findings);
    pipeline.checkSource(connection, source, parameters, findings);
    pipeline.checkTarget(
        target,
        tables.stream()
            .map(table -> table.lineage().stream().map(choice::onTarget).toList())
            .toList(),
        findings);
    List<TableName> occupied;
    try (ApplySession session = ApplySession.open(target, "check the target")) {
      new DatabaseReadiness(home, connection, source, session, findings)
          .check(choice.createsRoles(), choice.wholeDatabase());
      occupied = isOntoItself ? List.of() : withRows(session.connection(), tables);
    }
    if (!takesDdl) {
      findings.warning(
          Code.DDL_NOT_REPLICATED,
          "Schema changes will not be replicated, since %s may not create event triggers."
              .formatted(source.role()),
          "Make them on the target first. Or, after the set-up, have a superuser run %s on the source, add DDL INCLUDE MAPPED to %s, and start again."
              .formatted(pipeline.ddlScript(), home.parameterPath(pipeline.groups().get(0))));
    }
    List<TableName> keyless =
        tables.stream().filter(table -> !table.hasIdentity()).map(SourceTable::name).toList();
    return new PipelineSetup.Plan(
        source.toString(),
        target.toString(),
        names,
        keyless,
        pipeline.extractFile(
            choice.heading(),
            (request.recovery().confirmsApplied() ? "TRANLOGOPTIONS CONFIRMAPPLIED\n" : "")
                + statements),
        pipeline.replicatFile(choice.heading(), mapStatements(names)),
        findings.all(),
        occupied,
        request.mode().isManaged() ? pipeline.files().managerText() : null,
        steps(names, keyless, occupied, takesDdl));
  }

  private void checkNames(
      List<TableName> tables, boolean isOntoItself, Endpoint source, Findings findings) {
    if (isOntoItself) {
      findings.error(
          new Fault(
              Code.BAD_COMMAND,
              "The source and the target are the same database.",
              request
                  .mode()
                  .remedy(
                      "Name another target, or another schema with --map.",
                      "Name another target, or give each schema another name on the target.")));
    }
    if (tables.isEmpty()) {
      findings.error(
          new Fault(
              Code.TABLE_UNKNOWN,
              "Database " + source.database() + " has no table to replicate.",
              request.mode().remedy("Check the address, and --tables.", "Check the address.")));
    }
    tables.stream()
        .collect(groupingBy(request.choice()::onTarget))
        .forEach(
            (target, sources) -> {
              if (sources.size() > 1) {
                findings.error(
                    new Fault(
                        Code.BAD_COMMAND,
                        Listing.of(sources) + " would go into one table, " + target + ".",
                        "Give their schemas different names on the target."));
              }
            });
  }

  /** Returns the target's names of the tables that have rows there. */
  private List<TableName> withRows(Connection target, List<SourceTable> tables)
      throws SQLException {
    Set<TableName> readable = Set.copyOf(Sql.query(target, READABLE_TABLES, NAME));
    List<TableName> occupied = new ArrayList<>();
    for (SourceTable table : tables) {
      TableName name = request.choice().onTarget(table.name());
      if (!isOwn.test(table.lineage())
          && readable.contains(name)
          && Sql.holds(target, "SELECT true FROM " + name.sql() + " LIMIT 1")) {
        occupied.add(name);
      }
      // Each look keeps a lock, of which the server has room for only so many.
      target.rollback();
    }
    return occupied;
  }

  /** Returns each change that a set-up makes to the servers, in its order. */
  private List<String> steps(
      List<TableName> tables, List<TableName> keyless, List<TableName> occupied, boolean takesDdl) {
    List<String> steps = new ArrayList<>();
    if (!keyless.isEmpty()) {
      steps.add(
          "On the source, give these tables a replica identity: " + Listing.of(keyless) + ".");
    }
    steps.add("On the target, create the checkpoint table unless it exists.");
    steps.add(
        "On the source, create a replication slot and publications"
            + (takesDdl ? ", and install the event triggers that capture DDL." : "."));
    if (request.choice().createsRoles()) {
      steps.add("On the target, create the roles that it lacks.");
    }
    steps.add(
        request.choice().wholeDatabase()
            ? "On the target, create the whole schema with its owners and grants, and copy the database's settings and large objects."
            : "On the target, create the tables that are missing, with what they need.");
    if (!occupied.isEmpty()) {
      steps.add("On the target, delete the rows of " + Listing.of(occupied) + ".");
    }
    steps.add(
        "Copy the rows of %s, and then apply every change."
            .formatted(tables.size() == 1 ? "1 table" : tables.size() + " tables"));
    if (request.mode().isManaged()) {
      steps.add("Have Manager start and restart both groups, and purge their trail.");
    }
    return steps;
  }

  /** Identifies a server by its start time, since not every role may read its system identifier. */
  private static SourceId identify(Connection connection) throws SQLException {
    return new SourceId(
        Long.parseLong(
            Sql.string(
                connection,
                "SELECT (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::int8")),
        connection.getCatalog());
  }

  private String ddlStatements() {
    return "DDL INCLUDE MAPPED\n"
        + (request.consent().addsIdentity() ? "DDLOPTIONS ADDTRANDATA\n" : "")
        + (request.choice().wholeDatabase() ? "DDLOPTIONS PRIVILEGES\n" : "");
  }

  /** Excludes the tables of extensions, because CREATE EXTENSION fills them on the target. */
  private String tableStatements(Connection source) throws SQLException {
    return request.choice().patterns().stream()
            .map(table -> "TABLE " + table + ";\n")
            .collect(joining())
        + Sql.query(source, EXTENSIONS_TABLES, NAME).stream()
            .map(table -> "TABLEEXCLUDE " + table + "\n")
            .collect(joining());
  }

  private String mapStatements(List<TableName> tables) throws IOException {
    PipelineChoice choice = request.choice();
    List<String> schemas = tables.stream().map(TableName::schema).distinct().toList();
    for (String schema : choice.schemas().keySet()) {
      if (!schemas.contains(schema) && !pipeline.isSetUp()) {
        throw new Fault(
            Code.BAD_COMMAND,
            "The schema " + schema + " is to get another name, and has none of the tables.",
            Spelling.suggestion(schema, schemas)
                + request.mode().remedy("Write --map source=target.", "Choose a table of it."));
      }
    }
    return choice.schemas().isEmpty()
        ? "MAP *.*, TARGET *.*;\n"
        : schemas.stream().map(schema -> mapStatement(choice, schema)).collect(joining());
  }

  static String mapStatement(PipelineChoice choice, String schema) {
    if (schema.chars().anyMatch(Character::isISOControl)) {
      throw new Fault(
          Code.BAD_COMMAND,
          "A parameter file cannot name the schema %s, since its name has a control character."
              .formatted(schema.replaceAll("\\p{Cntrl}", "?")),
          "Rename that schema, or leave its tables out.");
    }
    return "MAP %s.*, TARGET %s.*;\n"
        .formatted(
            Identifiers.display(schema),
            Identifiers.display(choice.schemas().getOrDefault(schema, schema)));
  }
}
