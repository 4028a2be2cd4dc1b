package io.pgtrail.manager;

import static java.util.stream.Collectors.joining;

import io.pgtrail.config.ManagerParameters;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.pump.Listener;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.Mailbox;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Runs a home's standing jobs. It stores nothing: groups are processes of their own, found by their
 * locks, so they outlive it and a new Manager carries on with them. A job that fails is reported
 * and tried again, and ends no other. It takes up changed parameters within a second.
 */
public final class Manager {
  private static final Duration ROUND = Duration.ofMillis(500);
  private static final Duration REREADING = Duration.ofSeconds(1);

  private final GroupRun run;
  private final Map<String, String> failures = new ConcurrentHashMap<>();

  private final Ports ports;
  private final Listener listener;
  private final Supervisor supervisor;
  private volatile ManagerParameters parameters;
  private volatile Purger purger;
  private LagWatch lags;
  private Interval check;

  /** Serves WEBPORT and METRICSPORT, and moves or closes them when the parameters change. */
  @FunctionalInterface
  public interface Ports {
    void serve(ManagerParameters parameters) throws IOException;
  }

  private Manager(GroupRun run, ManagerParameters parameters, Ports ports, Listener listener)
      throws IOException {
    this.run = run;
    this.ports = ports;
    this.listener = listener;
    this.supervisor = new Supervisor(run.home(), run.notices());
    obey(parameters);
  }

  /** Returns at a stop. */
  public static void run(GroupRun run, Ports ports) throws IOException {
    ManagerParameters parameters = parameters(run.home());
    ports.serve(parameters);
    try (Listener listener = new Listener(run.home(), parameters, run.notices())) {
      new Manager(run, parameters, ports, listener).manage();
    }
  }

  /** Returns the directory in which each pipeline that Manager keeps has a file of rules. */
  public static Path pipelineDirectory(Home home) {
    return home.resolve("conf/mgr.d");
  }

  /** Reads its own file, which is optional, and those of the pipelines. */
  public static ManagerParameters parameters(Home home) throws IOException {
    Path own = home.parameterPath(GroupName.MANAGER);
    ManagerParameters all =
        Files.exists(own)
            ? ManagerParameters.read(home.parameterFile(own))
            : ManagerParameters.defaults();
    for (Path file : Home.list(pipelineDirectory(home))) {
      if (file.toString().endsWith(".prm")) {
        all = all.with(ManagerParameters.read(home.parameterFile(file)));
      }
    }
    return all;
  }

  private void obey(ManagerParameters wanted) throws IOException {
    run.report(
        run.home().shorten(run.home().parameterPath(GroupName.MANAGER)), wanted.transcript());
    parameters = wanted;
    purger = new Purger(run.home(), wanted.purges(), run.notices());
    lags = new LagWatch(run.home(), wanted.lag(), run.notices());
    check = new Interval(wanted.checkInterval());
    listener.obey(wanted);
  }

  private void manage() throws IOException {
    listener.tend();
    run.mailbox().on(Mailbox.Action.GETPORTINFO, unused -> describe(listener));
    run.mailbox().on(Mailbox.Action.PORT, unused -> Integer.toString(parameters.port()));
    run.mailbox().on(Mailbox.Action.GETPURGEOLDEXTRACTS, unused -> purger.describe());
    // The listener has its own thread, so that a slow AUTOSTART does not delay pumps.
    try (PeriodicTask port =
        PeriodicTask.start("port", ROUND, () -> attempt("listen", listener::tend))) {
      supervisor.autostart(parameters.autostart(), List.of());
      run.progress().working();
      run.progress().atEnd(true);
      for (Interval reading = new Interval(REREADING);
          !run.stop().isRequested();
          run.stop().pause(ROUND)) {
        if (reading.isDue()) {
          attempt(
              "take up its changed parameters, and keeps the earlier ones", this::takeUpChanges);
        }
        attempt("restart groups", () -> supervisor.restartAbended(parameters.autorestart()));
        if (check.isDue()) {
          attempt("purge trails", purger::purge);
          attempt("check lag", lags::check);
        }
        port.check();
      }
    }
  }

  private void takeUpChanges() throws IOException {
    ManagerParameters earlier = parameters;
    ManagerParameters wanted = parameters(run.home());
    if (!wanted.transcript().statements().equals(earlier.transcript().statements())) {
      obey(wanted);
      attempt("move its ports, and keeps the earlier ones", () -> ports.serve(wanted));
      supervisor.autostart(wanted.autostart(), earlier.autostart());
    }
  }

  private static String describe(Listener listener) {
    String connections =
        listener.connections().stream().map(line -> "\n" + line).collect(joining());
    return "Listening on " + listener.address() + "." + connections;
  }

  private void attempt(String doing, PeriodicTask.Job job) {
    try {
      job.run();
      failures.remove(doing);
    } catch (IOException | UncheckedIOException | Fault e) {
      String text = "Could not " + doing + ": " + Fault.of(e).text();
      if (!text.equals(failures.put(doing, text))) {
        run.notices().tell(Code.MANAGER_SETBACK, text);
      }
    }
    run.progress().warnings(List.copyOf(failures.values()));
  }
}
