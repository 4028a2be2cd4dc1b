package io.pgtrail.admin.setup;

import static java.util.Objects.requireNonNull;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.ExportTarget;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.migrate.Task;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.load.ExportLoad;
import io.pgtrail.migrate.load.Load;
import io.pgtrail.migrate.load.LoadOrder;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.target.event.Export;
import io.pgtrail.target.event.ExportSink;
import io.pgtrail.target.state.TableRecord;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What commands do for a Replicat whose target is no database. */
public final class ExportAdmin {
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
  public static @Nullable ExportAdmin of(Admin admin, Group group) throws IOException {
    if (!Files.exists(group.parameterPath(admin.home()))) {
      return null;
    }
    ReplicatParameters parameters = group.replicatParameters(admin.home());
    return parameters.export() == null
        ? null
        : new ExportAdmin(GroupRun.of(admin.home(), group, admin.notices(), null), parameters);
  }

  public String target() {
    return requireNonNull(parameters.export()).describe();
  }

  void check(String database, Collection<TableDefinition> tables, Findings findings)
      throws IOException {
    new Export(run, parameters).check(database, tables, findings);
  }

  /** The caller holds the task lock. */
  public List<Load.Loaded> load(
      ExportLoad.Source source, LoadOrder order, TaskLog task, TaskProgress gauge)
      throws IOException {
    if (parameters.export() instanceof ExportTarget.StandardOutput) {
      throw unfit("LOAD", "Load with TARGETFILE.");
    }
    if (order.creating() != TableRecord.Creating.NOTHING) {
      throw unfit("CREATETABLES", "Leave it out: topics and files are made as they are needed.");
    }
    return ExportLoad.run(run, parameters, source, order, task, gauge);
  }

  public Fault unfit(String command, String remedy) {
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
    try (Task task = Task.begin(run.home(), run.group().name(), new TaskProgress());
        DiscardFile discards =
            new DiscardFile(run.home(), run.group(), parameters.common().discards());
        ExportSink sink = new Export(run, parameters).takeOver(discards, null)) {
      sink.resume(source);
      return work.run(sink);
    }
  }
}
