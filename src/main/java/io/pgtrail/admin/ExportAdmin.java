package io.pgtrail.admin;

import static java.util.Objects.requireNonNull;

import io.pgtrail.change.SourceId;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Gauge;
import io.pgtrail.export.Export;
import io.pgtrail.export.ExportSink;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Findings;
import io.pgtrail.home.Group;
import io.pgtrail.load.ExportLoad;
import io.pgtrail.load.Load;
import io.pgtrail.load.LoadOrder;
import io.pgtrail.params.ExportTarget;
import io.pgtrail.params.ReplicatParameters;
import io.pgtrail.params.TablePattern;
import io.pgtrail.process.DiscardFile;
import io.pgtrail.process.GroupRun;
import io.pgtrail.state.TableRecord;
import io.pgtrail.state.TaskLog;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What commands do for a Replicat whose target is no database. */
final class ExportAdmin {
  @FunctionalInterface
  private interface Work<T> {
    T run(ExportSink sink) throws IOException;
  }

  private final GroupRun run;
  private final ReplicatParameters parameters;

  private ExportAdmin(GroupRun run, ReplicatParameters parameters) {
    this.run = run;
    this.parameters = parameters;
  }

  /** Null if the group applies to a database, or has no parameter file. */
  static @Nullable ExportAdmin of(Admin admin, Group group) throws IOException {
    if (!Files.exists(group.parameterPath(admin.home()))) {
      return null;
    }
    ReplicatParameters parameters = group.replicatParameters(admin.home());
    return parameters.export() == null
        ? null
        : new ExportAdmin(GroupRun.of(admin.home(), group, admin.notices(), null), parameters);
  }

  String target() {
    return requireNonNull(parameters.export()).describe();
  }

  void check(String database, Collection<TableDefinition> tables, Findings findings)
      throws IOException {
    new Export(run, parameters).check(database, tables, findings);
  }

  /** The caller holds the task lock. */
  List<Load.Loaded> load(ExportLoad.Source source, LoadOrder order, TaskLog task, Gauge gauge)
      throws IOException {
    if (parameters.export() instanceof ExportTarget.StandardOutput) {
      throw unfit("LOAD", "Load with TARGETFILE.");
    }
    if (order.creating() != TableRecord.Creating.NOTHING) {
      throw unfit("CREATETABLES", "Leave it out: topics and files are made as they are needed.");
    }
    return ExportLoad.run(run, parameters, source, order, task, gauge);
  }

  Fault unfit(String command, String remedy) {
    return new Fault(
        Code.BAD_COMMAND,
        command + " is not for " + run.group().title() + ", which writes to " + target() + ".",
        remedy);
  }

  void forget(SourceId source) throws IOException {
    onTarget(
        source,
        sink -> {
          sink.forget();
          return true;
        });
  }

  List<TableName> declareLive(SourceId source, TablePattern pattern) throws IOException {
    return onTarget(
        source,
        sink -> {
          List<TableRecord> declared =
              sink.states().all().stream()
                  .filter(table -> !table.state().streams() && table.matches(pattern))
                  .map(ExportLoad::declared)
                  .toList();
          sink.commit(declared);
          return declared.stream().map(TableRecord::target).toList();
        });
  }

  private <T> T onTarget(SourceId source, Work<T> work) throws IOException {
    try (Task task = Task.begin(run.home(), run.group().name(), new Gauge());
        DiscardFile discards =
            new DiscardFile(run.home(), run.group(), parameters.common().discards());
        ExportSink sink = new Export(run, parameters).takeOver(discards, null)) {
      sink.resume(source);
      return work.run(sink);
    }
  }
}
