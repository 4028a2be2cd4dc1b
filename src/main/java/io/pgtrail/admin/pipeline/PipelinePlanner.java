package io.pgtrail.admin.pipeline;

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
import java.util.List;

/** Checks both servers for a new pipeline, and drafts its parameter files. It changes nothing. */
record PipelinePlanner(Home home, PipelineSetup.Request request, NamedPipeline pipeline) {
  PipelineSetup.Plan plan(Endpoint source, Endpoint target) throws IOException {
    SourceId targetId = Admin.on(target, "check the target", PipelinePlanner::identify);
    return Admin.on(
        source, "check the source", connection -> plan(connection, source, target, targetId));
  }

  private PipelineSetup.Plan plan(
      Connection connection, Endpoint source, Endpoint target, SourceId targetId)
      throws SQLException, IOException {
    if (targetId.equals(identify(connection)) && request.schemas().isEmpty()) {
      throw new Fault(
          Code.BAD_COMMAND,
          "The source and the target are the same database.",
          "Name another target, or another schema with --map.");
    }
    boolean takesDdl = new DdlCapture(connection, source, home.globals().schema()).isAllowed();
    String ddl =
        "DDL INCLUDE MAPPED\n"
            + (request.addsIdentity() ? "DDLOPTIONS ADDTRANDATA\n" : "")
            + (request.scope().isWholeDatabase() ? "DDLOPTIONS PRIVILEGES\n" : "");
    String statements = (takesDdl ? ddl : "") + tableStatements(connection);
    ExtractParameters parameters =
        ExtractParameters.read(ParameterFile.received("--tables", statements), "");
    Selection selection = new Selection(parameters, source.database(), home.globals().schema());
    List<SourceTable> tables =
        SourceTable.all(connection).stream()
            .filter(table -> !table.partitioned() && table.logged())
            .filter(table -> selection.takes(table.lineage()))
            .toList();
    Findings findings = new Findings();
    pipeline.checkSource(connection, source, parameters, findings);
    pipeline.checkTarget(
        target,
        tables.stream()
            .map(table -> table.lineage().stream().map(this::onTarget).toList())
            .toList(),
        findings);
    try (ApplySession session = ApplySession.open(target, "check the target")) {
      DatabaseReadiness readiness =
          new DatabaseReadiness(home, connection, source, session, findings);
      readiness.check(request.scope().hasRoles(), request.scope().isWholeDatabase());
    }
    if (!takesDdl) {
      findings.warning(
          Code.DDL_NOT_REPLICATED,
          "Schema changes will not be replicated, since %s may not create event triggers."
              .formatted(source.role()),
          "Make them on the target first. Or, after the set-up, have a superuser run %s on the source, add DDL INCLUDE MAPPED to %s, and start again."
              .formatted(pipeline.ddlScript(), home.parameterPath(pipeline.groups().get(0))));
    }
    if (tables.isEmpty()) {
      findings.error(
          new Fault(
              Code.TABLE_UNKNOWN,
              "Database " + source.database() + " has no table to replicate.",
              "Check the address, and --tables."));
    }
    return new PipelineSetup.Plan(
        source.toString(),
        target.toString(),
        tables.stream().map(SourceTable::name).toList(),
        tables.stream().filter(table -> !table.hasIdentity()).map(SourceTable::name).toList(),
        pipeline.extractFile(
            request.heading(),
            (request.recovery().confirmsApplied() ? "TRANLOGOPTIONS CONFIRMAPPLIED\n" : "")
                + statements),
        pipeline.replicatFile(request.heading(), mapStatements(tables)),
        findings.all());
  }

  private TableName onTarget(TableName table) {
    return new TableName(
        request.schemas().getOrDefault(table.schema(), table.schema()), table.name());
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

  /** Excludes the tables of extensions, because CREATE EXTENSION fills them on the target. */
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
        : schemas.stream().map(this::mapStatement).collect(joining());
  }

  private String mapStatement(String schema) {
    String target = request.schemas().getOrDefault(schema, schema);
    return "MAP %s.*, TARGET %s.*;\n"
        .formatted(Identifiers.display(schema), Identifiers.display(target));
  }
}
