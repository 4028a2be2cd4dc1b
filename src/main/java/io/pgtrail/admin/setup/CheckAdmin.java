package io.pgtrail.admin.setup;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.pipeline.Upstream;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.Globals;
import io.pgtrail.config.ManagerParameters;
import io.pgtrail.config.RemoteHost;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.config.syntax.Grammar;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.extract.SourceCheck;
import io.pgtrail.mapping.IdleExclusions;
import io.pgtrail.mapping.Outputs;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.migrate.snapshot.SourceRows;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.pump.Pairing;
import io.pgtrail.replicat.Replicat;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.schema.CapturedTable;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailFile;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** CHECK: all that can be known to be wrong before a group starts. It changes nothing. */
public record CheckAdmin(Admin admin, Home home) {
  /** Offline. {@code name} is a group, which need not have been added yet, MGR or GLOBALS. */
  public Findings parameters(String name) throws IOException {
    Findings findings = new Findings();
    findings.attempt(
        () -> read(name, home.parameterFile(admin.files().parameterPath(name)), findings));
    return findings;
  }

  /** Reads a file as the one of this name, and notes the parameters that have no effect. */
  void read(String name, ParameterFile file, Findings findings) throws IOException {
    transcript(name, file).notes().forEach(note -> findings.note(Code.PARAMETER_UNNEEDED, note));
  }

  private Grammar.Transcript transcript(String name, ParameterFile file) throws IOException {
    if (admin.files().parameterPath(name).equals(home.globalsPath())) {
      return Globals.read(file).transcript();
    }
    GroupName groupName = HomeFiles.groupOf(name);
    Group group = admin.groups().find(groupName);
    if (group != null && group.kind() == GroupKind.MANAGER) {
      return ManagerParameters.read(file).transcript();
    }
    if (group != null ? group.kind() == GroupKind.REPLICAT : file.isForReplicat()) {
      ReplicatParameters parameters = ReplicatParameters.read(file, groupName.value());
      TableMap.checkExpressions(parameters);
      return parameters.common().transcript();
    }
    ExtractParameters parameters = ExtractParameters.read(file, groupName.value());
    parameters.tables().forEach(rule -> Transform.check(rule.rows(), null));
    if (group != null && !group.outputs().isEmpty()) {
      new Outputs(home, group, parameters).requireHosts();
    }
    return parameters.common().transcript();
  }

  /** The parameters, and then the servers. */
  public Findings group(Group group) throws IOException {
    Findings findings = parameters(group.name().value());
    if (findings.count(Code.Severity.ERROR) == 0 && !group.isLoad()) {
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

  /**
   * Refuses a clause of MAP that does not fit the source's tables, where their Extract is in this
   * home and its source answers. Later the trail may hold the tables as they were, and it is for
   * its changes to say.
   */
  public void beforeStart(Group group) throws IOException {
    Findings ddl = new Findings();
    ddl.attempt(() -> requireDdlCaptured(group, ddl));
    for (Findings.Finding finding : ddl.all()) {
      if (finding.severity() == Code.Severity.WARNING) {
        admin.tell(Code.DDL_NOT_REPLICATED, finding.problem() + " " + finding.remedy());
      }
    }
    if (group.isLoad()
        || new RetentionMark(home, group).hasMoved()
        || group.replicatParameters(home).maps().stream()
            .allMatch(rule -> rule.rows().isEmpty() && rule.conflicts().isEmpty())) {
      return;
    }
    Findings findings = new Findings();
    Findings unanswered = new Findings();
    unanswered.attempt(() -> replicat(group, findings));
    for (Fault fault : findings.errors()) {
      if (fault.code() == Code.BAD_PARAMETER) {
        throw fault;
      }
    }
  }

  private void requireDdlCaptured(Group group, Findings findings) throws IOException {
    Upstream feed =
        group.isLoad() || !group.replicatParameters(home).common().ddl().isOn()
            ? null
            : Upstream.inHome(home, group.inputTrail(home));
    if (feed != null && !feed.hops().get(0).parameters().common().ddl().isOn()) {
      findings.warning(
          Code.DDL_NOT_REPLICATED,
          "No DDL will arrive: %s has the DDL parameter, and EXTRACT %s has not."
              .formatted(group.title(), feed.hops().get(0).name()),
          "Add DDL INCLUDE MAPPED there, and RESTART it.");
    }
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
    Upstream feed = Upstream.inHome(home, trail);
    TrailHeader header = TrailReader.currentHeader(trail);
    requireDdlCaptured(group, findings);
    Collection<TableDefinition> tables = List.of();
    if (feed != null) {
      List<TableDefinition> arriving = new ArrayList<>();
      for (CapturedTable table :
          Admin.on(feed.source(), "read the source's tables", feed::tables).tables()) {
        findings.attempt(
            () ->
                Stream.ofNullable(SourceRows.of(table, feed.selections()))
                    .map(SourceRows::definition)
                    .forEach(arriving::add));
      }
      tables = arriving;
      IdleExclusions.report(
          "MAPEXCLUDE",
          parameters.excluded(),
          arriving.stream().map(TableDefinition::lineage).toList(),
          feed.source().database(),
          findings);
    } else {
      tables = header == null ? tables : definitionsIn(trail.file(header.sequence()));
      findings.note(
          Code.TABLE_MAPPED,
          "The Extract is in another home, so columns are checked only for the %s tables in the trail's newest file."
              .formatted(tables.size()));
    }
    String database =
        feed != null
            ? feed.source().database()
            : header != null
                ? header.source().database()
                : requireNonNullElse(parameters.maps().get(0).source().database().exact(), "");
    Replicat.of(home, group, parameters, admin.notices())
        .target()
        .check(
            new TableMap(parameters, database, home.globals().schema()),
            database,
            header == null ? null : header.source(),
            tables,
            findings);
  }

  private Collection<TableDefinition> definitionsIn(Path path) throws IOException {
    Map<Integer, TableDefinition> latest = new LinkedHashMap<>();
    try (TrailFile file = TrailFile.open(path, home.wallet())) {
      for (TrailRecord record = file.next(); record != null; record = file.next()) {
        if (record.event() instanceof RowChange change) {
          latest.put(change.table().oid(), change.table());
        }
      }
    }
    return latest.values();
  }
}
