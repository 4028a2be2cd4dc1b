package io.pgtrail.admin;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.apply.TargetCheck;
import io.pgtrail.change.RowChange;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.extract.SourceCheck;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Findings;
import io.pgtrail.home.Group;
import io.pgtrail.home.GroupKind;
import io.pgtrail.home.GroupName;
import io.pgtrail.home.Home;
import io.pgtrail.home.Logins;
import io.pgtrail.mapping.Outputs;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.ExtractParameters;
import io.pgtrail.params.Globals;
import io.pgtrail.params.Grammar;
import io.pgtrail.params.ManagerParameters;
import io.pgtrail.params.ParameterFile;
import io.pgtrail.params.RemoteHost;
import io.pgtrail.params.ReplicatParameters;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.pump.Pairing;
import io.pgtrail.schema.CapturedTable;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailFile;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** CHECK: all that can be known to be wrong before a group starts. It changes nothing. */
public final class CheckAdmin {
  private final Admin admin;
  private final Home home;

  CheckAdmin(Admin admin) {
    this.admin = admin;
    this.home = admin.home();
  }

  /** Offline. {@code name} is a group, which need not have been added yet, MGR or GLOBALS. */
  public Findings parameters(String name) throws IOException {
    Findings findings = new Findings();
    findings.attempt(
        () ->
            transcript(name).notes().forEach(note -> findings.note(Code.PARAMETER_UNNEEDED, note)));
    return findings;
  }

  private Grammar.Transcript transcript(String name) throws IOException {
    ParameterFile file = home.parameterFile(admin.files().parameterPath(name));
    if (file.path().equals(home.globalsPath())) {
      return Globals.read(file).transcript();
    }
    GroupName groupName = HomeFiles.groupOf(name);
    Group group = admin.groups().find(groupName);
    if (group != null && group.kind() == GroupKind.MANAGER) {
      return ManagerParameters.read(file).transcript();
    }
    if (group != null ? group.kind() == GroupKind.REPLICAT : file.isForReplicat()) {
      return ReplicatParameters.read(file, groupName.value()).common().transcript();
    }
    ExtractParameters parameters = ExtractParameters.read(file, groupName.value());
    if (group != null && !group.outputs().isEmpty()) {
      Outputs outputs = new Outputs(home, group, parameters);
      outputs.requireHosts();
    }
    return parameters.common().transcript();
  }

  /** The parameters, and then the servers. */
  public Findings group(Group group) throws IOException {
    Findings findings = parameters(group.name().value());
    if (findings.count(Code.Severity.ERROR) == 0) {
      findings.attempt(
          () -> {
            if (group.kind() == GroupKind.REPLICAT) {
              replicat(group, findings);
            } else if (group.kind() == GroupKind.EXTRACT) {
              extract(group, findings);
            }
          });
    }
    return findings;
  }

  private void extract(Group group, Findings findings) throws IOException {
    ExtractParameters parameters = group.extractParameters(home);
    findings.attempt(
        () -> {
          for (RemoteHost host : new Outputs(home, group, parameters).requireHosts()) {
            new Pairing(home).requireReachable(host);
          }
        });
    if (group.captures()) {
      Endpoint endpoint = Logins.resolve(home, parameters.common());
      Admin.on(
          endpoint,
          "check the source",
          connection -> {
            new SourceCheck(home, group.name(), parameters, endpoint, findings).run(connection);
            return true;
          });
    }
  }

  private void replicat(Group group, Findings findings) throws IOException {
    ReplicatParameters parameters = group.replicatParameters(home);
    Trail trail = group.inputTrail(home);
    Feed feed = Feed.of(home, trail);
    TrailHeader header = TrailReader.currentHeader(trail);
    Collection<TableDefinition> tables = List.of();
    if (feed != null) {
      tables =
          Admin.on(
                  feed.source(home),
                  "read the source's tables",
                  connection -> feed.tables(home, connection))
              .stream()
              .map(CapturedTable::definition)
              .toList();
    } else {
      tables = header == null ? tables : definitionsIn(trail.file(header.sequence()));
      findings.note(
          Code.TABLE_MAPPED,
          "The Extract is in another home, so columns are checked only for the "
              + tables.size()
              + " tables in the trail's newest file.");
    }
    String database =
        feed != null
            ? feed.source(home).database()
            : header != null
                ? header.source().database()
                : requireNonNullElse(parameters.maps().get(0).source().database().exact(), "");
    TargetCheck.run(
        group,
        parameters,
        Logins.resolve(home, parameters.common()),
        new TableMap(parameters, database, home.globals().schema()),
        tables,
        findings);
  }

  private static Collection<TableDefinition> definitionsIn(Path path) throws IOException {
    Map<Integer, TableDefinition> latest = new LinkedHashMap<>();
    try (TrailFile file = TrailFile.open(path)) {
      for (TrailRecord record = file.next(); record != null; record = file.next()) {
        if (record.event() instanceof RowChange change) {
          latest.put(change.table().oid(), change.table());
        }
      }
    }
    return latest.values();
  }
}
