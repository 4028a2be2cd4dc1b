package io.pgtrail.extract;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.extract.ddl.DdlCapture;
import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.extract.pgoutput.SlotCreation;
import io.pgtrail.extract.publication.CapturedTables;
import io.pgtrail.extract.publication.NamedPublications;
import io.pgtrail.extract.publication.OwnPublications;
import io.pgtrail.extract.publication.TableSurvey;
import io.pgtrail.extract.slot.OurSlots;
import io.pgtrail.mapping.IdleExclusions;
import io.pgtrail.mapping.RenameGuard;
import io.pgtrail.mapping.Selection;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Primary;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.SourceSequences;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.schema.Unreplicated;
import io.pgtrail.trail.WriteCheckpoint;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * CHECK EXTRACT: tries all that a start would, lists what will not be replicated, and changes
 * nothing.
 */
public record SourceCheck(
    Home home,
    GroupName group,
    ExtractParameters parameters,
    Endpoint endpoint,
    Findings findings) {

  public void run(Connection connection) throws SQLException, IOException {
    Registration registration = Registration.read(home, group);
    if (findings.attempt(() -> SourceReadiness.require(connection, endpoint))) {
      findings.attempt(() -> SourceReadiness.requireFitIfStandby(connection, endpoint));
      findings.attempt(() -> slot(connection, registration));
    } else if (Sql.holds(connection, "SELECT current_setting('max_wal_senders') <> '0'")) {
      // The replication login is tried too, so that the operator does not learn of a missing
      // right only after restarting the server.
      Endpoint server = Connections.reached(connection, endpoint);
      findings.attempt(() -> ReplicationConnection.sourceOf(server, "check " + group));
    }
    if (parameters.publications().isEmpty()) {
      findings.attempt(() -> Primary.behind(connection, endpoint));
    }
    OurSlots.unread(connection, home).forEach(findings::warning);
    SourceReadiness.reportRisks(
        connection, (problem, remedy) -> findings.warning(Code.SERVER_RISK, problem, remedy));
    Selection selection = new Selection(parameters, endpoint.database(), home.globals().schema());
    List<SourceTable> tables = SourceTable.all(connection);
    IdleExclusions.report(
        "TABLEEXCLUDE",
        parameters.excluded(),
        tables.stream().map(SourceTable::lineage).toList(),
        endpoint.database(),
        findings);
    TableSurvey survey =
        new TableSurvey(
            tables, selection, endpoint.database(), new RenameGuard(home, group)::hasKnown);
    if (parameters.publications().isEmpty()) {
      ownPublications(connection, survey, registration);
    } else {
      findings.attempt(() -> namedPublications(connection, survey));
    }
    for (TableSurvey.Finding finding : survey.findings()) {
      if (finding.named() || finding.fault().code() == Code.NO_REPLICA_IDENTITY) {
        findings.error(finding.fault());
      } else {
        findings.warning(finding.fault());
      }
    }
    findings.attempt(
        () ->
            CapturedTables.ruleFaults(
                    connection, endpoint, selection, parameters.publications(), true)
                .forEach(findings::error));
    if (parameters.common().ddl().isOn()) {
      findings.attempt(
          () -> Primary.perform(connection, endpoint, primary -> ddl(primary, registration)));
    }
    findings.attempt(() -> new EchoGuard(parameters.exclusions(), endpoint));
    readingRights(connection, survey.selected());
    SourceSequences.read(connection, selection::takesSequence)
        .problems(endpoint)
        .forEach(problem -> findings.warning(Code.SEQUENCE_SKIPPED, problem, ""));
    Set<String> schemas =
        survey.selected().stream().map(table -> table.name().schema()).collect(toSet());
    Unreplicated.in(connection, schemas).forEach(findings::warning);
  }

  /** The stream needs no right on the tables, so this is only a warning. */
  private void readingRights(Connection connection, Collection<SourceTable> tables)
      throws SQLException {
    List<String> grants =
        Sql.strings(
            connection,
            """
    SELECT DISTINCT statement FROM pg_class c, LATERAL (VALUES
      (format('GRANT USAGE ON SCHEMA %s TO %I;', relnamespace::regnamespace, current_user), NOT has_schema_privilege(relnamespace, 'USAGE')),
      (format('GRANT SELECT ON ALL TABLES IN SCHEMA %s TO %I;', relnamespace::regnamespace, current_user), NOT has_any_column_privilege(c.oid, 'SELECT')),
      (format('ALTER ROLE %I BYPASSRLS;', current_user), row_security_active(c.oid))) needed(statement, is_missing)
    WHERE c.oid = ANY (?::oid[]) AND is_missing ORDER BY 1
    """,
            (Object) Sql.oidsParameter(tables.stream().map(SourceTable::oid).toList()));
    if (!grants.isEmpty()) {
      findings.warning(
          SqlFaults.rightMissing(
              "Role "
                  + endpoint.role()
                  + " may not read all rows of the tables, as LOAD and VERIFY have to.",
              endpoint,
              String.join(" ", grants)));
    }
  }

  private void ddl(Connection connection, @Nullable Registration registration)
      throws SQLException, IOException {
    DdlCapture capture = new DdlCapture(connection, endpoint, home.globals().schema());
    String obstacle =
        registration == null || !registration.started() ? null : capture.obstacle(registration);
    if (!capture.isAllowed()) {
      findings.error(
          new Fault(
              Code.RIGHT_MISSING,
              "DDL is captured by event triggers, which %s may not create or use."
                  .formatted(endpoint.role()),
              "After DBLOGIN, INFO DDL, SQL prints what a superuser has to run."));
    } else if (obstacle != null) {
      findings.warning(Code.DDL_NOT_REPLICATED, obstacle, "");
    }
    for (String publication :
        Sql.strings(connection, "SELECT pubname FROM pg_publication WHERE puballtables")) {
      if (parameters.publications().stream().noneMatch(publication::equalsIgnoreCase)) {
        findings.warning(
            Code.SERVER_RISK,
            "Publication %s is FOR ALL TABLES, so its subscribers get the rows of the tables ddl_* too."
                .formatted(publication),
            "Create those there, or have it list its tables.");
      }
    }
  }

  private void slot(Connection connection, @Nullable Registration registration)
      throws SQLException, IOException {
    try (ReplicationConnection replication =
        ReplicationConnection.open(Connections.reached(connection, endpoint), "check " + group)) {
      Lsn start = registration == null ? null : registration.consistentPoint();
      if (registration == null || start == null) {
        if (Sql.holds(
            connection,
            "SELECT count(*) >= current_setting('max_replication_slots')::int FROM pg_replication_slots")) {
          throw SlotCreation.noFreeSlot(endpoint);
        }
        return;
      }
      // The slot is read before the checkpoint. A running Extract advances both, and in the other
      // order the slot could seem to be ahead.
      Optional<Slot> slot = Slot.find(connection, registration.slot());
      WriteCheckpoint checkpoint =
          requireNonNullElse(
              registration.started()
                  ? WriteCheckpoint.read(Registration.checkpointFile(home, group))
                  : null,
              registration.beginning());
      SourceHistory history = new SourceHistory(group, endpoint, registration, checkpoint);
      history.requireSameHistory(replication, connection);
      String retention =
          WalRetention.warning(history.requireUsable(slot), parameters.walWarningBytes());
      if (retention != null) {
        findings.warning(Code.WAL_RETAINED, retention, "");
      }
    }
  }

  private void ownPublications(
      Connection connection, TableSurvey survey, @Nullable Registration registration)
      throws SQLException {
    if (registration == null
        && !Sql.holds(connection, "SELECT has_database_privilege(current_database(), 'CREATE')")) {
      findings.error(
          SqlFaults.rightMissing(
              "Role " + endpoint.role() + " may not create publications.",
              endpoint,
              OwnPublications.grant(endpoint)));
    }
    Set<Integer> members =
        registration == null
            ? Set.of()
            : new OwnPublications(registration, endpoint).members(connection).keySet();
    Set<String> actsAs =
        Set.copyOf(
            Sql.strings(
                connection, "SELECT rolname FROM pg_roles WHERE pg_has_role(oid, 'USAGE')"));
    Set<String> told = new HashSet<>();
    for (SourceTable table : survey.withIdentity(survey.selected())) {
      if (!members.contains(table.oid())
          && !actsAs.contains(table.owner())
          && told.add(table.owner())) {
        findings.error(table.notOwned(endpoint, "publish it"));
      }
    }
    findings.note(
        Code.SERVER_RISK,
        "While a table is published, it cannot be made UNLOGGED; and if its key is dropped, its updates and deletes fail until ADD TRANDATA is run for it.");
  }

  private void namedPublications(Connection connection, TableSurvey survey) throws SQLException {
    List<String> publications =
        NamedPublications.resolve(connection, endpoint, parameters.publications());
    boolean isStandby = Primary.isStandby(connection);
    for (SourceTable table :
        survey.publishedBy(publications, NamedPublications.members(connection, publications))) {
      // A standby refuses even to plan a write, so the check cannot be made there.
      String refusal = !table.hasIdentity() || isStandby ? "" : refusalOfWrites(connection, table);
      if (!refusal.isEmpty()) {
        findings.error(
            new Fault(
                Code.NO_REPLICA_IDENTITY,
                "The application's writes to %s fail, since a publication's row filter or column list does not fit its replica identity: %s."
                    .formatted(table.name(), refusal),
                "Make a unique index that has the filter's columns its identity (ALTER TABLE %s REPLICA IDENTITY USING INDEX ...), and keep that index's columns in the list."
                    .formatted(table.name())));
      }
    }
    for (String partial :
        Sql.strings(
            connection,
            """
        SELECT format('%I leaves out %s', pubname, concat_ws(', ', CASE WHEN NOT pubinsert THEN 'inserts' END, CASE WHEN NOT pubupdate THEN 'updates' END,
          CASE WHEN NOT pubdelete THEN 'deletes' END, CASE WHEN NOT pubtruncate THEN 'truncates' END))
        FROM pg_publication WHERE pubname::text = ANY (?) AND NOT (pubinsert AND pubupdate AND pubdelete AND pubtruncate)
        """,
            (Object) publications.toArray(String[]::new))) {
      findings.warning(
          Code.NOT_REPLICATED,
          "Publication " + partial + ".",
          "If that is not meant: ALTER PUBLICATION ... SET (publish = 'insert, update, delete, truncate');");
    }
  }

  /** Returns why the server refuses the application's writes, or nothing if it takes them. */
  private static String refusalOfWrites(Connection connection, SourceTable table)
      throws SQLException {
    return Sql.inTransaction(
        connection,
        () -> {
          String why = table.whyWritesWouldFail(connection);
          connection.rollback();
          return requireNonNullElse(why, "");
        });
  }
}
