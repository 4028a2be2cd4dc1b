package io.pgtrail.main;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.Listening;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.extract.Extract;
import io.pgtrail.extract.publication.CapturedTables;
import io.pgtrail.manager.Manager;
import io.pgtrail.mapping.Outputs;
import io.pgtrail.mapping.Selection;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.load.FileLoad;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.pump.LoadFiles;
import io.pgtrail.pump.Pump;
import io.pgtrail.replicat.Replicat;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.web.ManagerPorts;
import io.pgtrail.web.MetricsPort;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Picks the stage that a group runs, and joins those that take two. */
final class Stages {
  private Stages() {}

  /** The parameter file is read once, so that all parts of the process see the same version. */
  static void run(GroupRun run, boolean inBackground) throws IOException {
    Group group = run.group();
    if (group.kind() == GroupKind.MANAGER) {
      try (ManagerPorts ports = new ManagerPorts(run)) {
        Manager.run(run, ports);
      }
    } else if (group.kind() == GroupKind.REPLICAT) {
      ReplicatParameters parameters = group.replicatParameters(run.home());
      try (MetricsPort metrics = metricsPort(run, parameters.common().metrics())) {
        replicat(run, parameters, inBackground);
      }
    } else {
      ExtractParameters parameters = group.extractParameters(run.home());
      try (MetricsPort metrics = metricsPort(run, parameters.common().metrics())) {
        extract(run, parameters);
      }
    }
  }

  private static @Nullable MetricsPort metricsPort(GroupRun run, @Nullable Listening address)
      throws IOException {
    return address == null ? null : new MetricsPort(run, address);
  }

  private static void extract(GroupRun run, ExtractParameters parameters) throws IOException {
    if (run.group().isPump()) {
      Pump.run(run, parameters);
    } else if (run.group().isLoad()) {
      loadIntoFiles(run, parameters);
    } else {
      Extract.run(run, parameters);
    }
  }

  /**
   * A second thread loads the tables that DDL has left in need of it, and settles a load that has
   * died.
   */
  private static void replicat(GroupRun run, ReplicatParameters parameters, boolean inBackground)
      throws IOException {
    if (inBackground && parameters.target() != null && parameters.target().needsForeground()) {
      throw new Fault(
          Code.BAD_PARAMETER,
          run.group().title() + " has TARGETSTDOUT, which nobody reads in the background.",
          "Run pgtrail replicat " + run.group().name() + " in a pipe.");
    }
    Admin admin = new Admin(run.home(), run.notices());
    admin.checks().beforeStart(run.group());
    try (PeriodicTask reloads =
        PeriodicTask.start("reloads", Duration.ofSeconds(1), () -> reload(run, admin))) {
      Replicat.run(run, parameters);
      reloads.check();
    }
  }

  /**
   * A reload waits until the Replicat has caught up, since a migration's next step may rewrite the
   * table again.
   */
  private static void reload(GroupRun run, Admin admin) throws IOException {
    Status status = run.progress().status();
    try {
      boolean reloads = status.atEnd() && run.progress().awaitsReload();
      if (reloads || run.progress().hasLoadingTables()) {
        admin.migration(run.group(), null).tendTables(reloads);
      }
    } catch (IOException | RuntimeException e) {
      run.stop().request();
      throw e;
    }
  }

  private static void loadIntoFiles(GroupRun given, ExtractParameters parameters)
      throws IOException {
    given.report(parameters.common());
    GroupRun run = given.as(LoadFiles.withFiles(given.group(), parameters));
    Endpoint endpoint = Logins.resolve(run.home(), parameters.common());
    Outputs outputs = new Outputs(run.home(), run.group(), parameters);
    Selection selection =
        new Selection(parameters, endpoint.database(), run.home().globals().schema());
    PipelineSpec.Capture tables =
        connection ->
            CapturedTables.of(connection, endpoint, selection, parameters.publications(), false);
    FileLoad.run(
        run,
        endpoint,
        outputs,
        selection,
        tables,
        source -> {
          LoadFiles files = LoadFiles.open(run, parameters, outputs, source);
          return new FileLoad.Files(files::append, files::sync, files);
        });
  }
}
