package io.pgtrail.extract.slot;

import static java.util.stream.Collectors.toMap;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.extract.KnownTables;
import io.pgtrail.extract.Registration;
import io.pgtrail.extract.SourceReadiness;
import io.pgtrail.extract.ddl.KnownObjects;
import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.extract.publication.Coverage;
import io.pgtrail.extract.publication.OwnPublications;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Primary;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * REGISTER with RESET: gives an Extract a new slot, on the same source or on its successor. The
 * Extract's next start records the gap in its trails. A crash leaves a registration without a
 * consistent point, with which the Extract does not start until the command has been repeated. The
 * caller holds the group's lock.
 */
public record Reset(Registrar registrar) {
  public Registration run(ExtractParameters parameters) throws IOException {
    Home home = registrar.home();
    GroupName group = registrar.group();
    Endpoint endpoint = registrar.endpoint();
    Registration earlier = Registration.read(home, group);
    try (Connection connection = Connections.open(endpoint, "register " + group)) {
      SourceReadiness.require(connection, endpoint);
      SourceReadiness.requireFitIfStandby(connection, endpoint);
      if (earlier == null) {
        throw new Fault(
            Code.REGISTRATION,
            "EXTRACT " + group + " is not registered, so it has no slot to replace.",
            "Leave RESET out. If it has written a trail, DELETE it, and set it up again with a new trail.");
      }
      SlotComment.require(connection, group, earlier);
      Registration registration = following(earlier, connection).save(home, group);
      if (!earlier.source().equals(registration.source())) {
        registrar
            .notices()
            .tell(
                Code.LEFT_BEHIND,
                "The source was %s (system/database), and is %s now. If the old one still runs, run there: %s"
                    .formatted(earlier.source(), registration.source(), earlier.removalSql()));
      }
      registrar.dropSlot(connection, registration.slot());
      KnownTables.delete(home, group);
      DurableFiles.delete(KnownObjects.file(home, group));
      restorePublications(connection, registration.publications());
      SlotComment.of(registration).write(connection, endpoint, registration.publications());
      Coverage coverage =
          new Coverage(home, group, endpoint, parameters, registration, registrar.notices());
      coverage.reconcile(connection, Coverage.Occasion.START);
      Lsn consistentPoint = registrar.createSlot(connection, registration.slot());
      coverage.seed(connection);
      return registration.withSlotAt(consistentPoint).save(home, group);
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "give EXTRACT " + group + " a new slot");
    }
  }

  /** The slot keeps its name, by which the publications and the capture of DDL know the Extract. */
  private Registration following(Registration earlier, Connection connection)
      throws SQLException, IOException {
    ReplicationConnection.Identity identity = registrar.identify();
    Map<TableName, Integer> oids =
        SourceTable.all(connection).stream().collect(toMap(SourceTable::name, SourceTable::oid));
    // pg_upgrade keeps the tables' OIDs, and a restored dump does not.
    boolean keepsOids =
        (earlier.started() || earlier.succession() == null || earlier.succession().keepsOids())
            && (earlier.source().equals(identity.source())
                || KnownTables.load(registrar.home(), registrar.group()).all().stream()
                    .allMatch(
                        table -> oids.getOrDefault(table.name(), table.oid()) == table.oid()));
    Registration.Succession succession =
        new Registration.Succession(
            Registration.Succession.Cause.RESET,
            earlier.trailSource(),
            earlier.epoch().number() + 1,
            earlier.takeovers(),
            keepsOids,
            null);
    return new Registration(
        Registration.VERSION,
        earlier.slot(),
        earlier.publications(),
        identity.source(),
        identity.timeline(),
        earlier.markerKey(),
        null,
        Instant.now(),
        false,
        succession);
  }

  private void restorePublications(Connection connection, List<String> names)
      throws SQLException, IOException {
    List<String> missing = new ArrayList<>(names);
    missing.removeAll(Sql.strings(connection, "SELECT pubname FROM pg_publication"));
    Endpoint endpoint = registrar.endpoint();
    if (!missing.isEmpty()
        && !Primary.run(
            connection, endpoint, primary -> OwnPublications.create(primary, missing))) {
      throw SqlFaults.rightMissing(
          "Role " + endpoint.role() + " may not create publications.",
          endpoint,
          OwnPublications.grant(endpoint));
    }
  }
}
