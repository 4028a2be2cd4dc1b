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
 * and tried again, and ends no other.
 */
public final class Manager {
  private static final Duration ROUND = Duration.ofMillis(500);

  private final GroupRun run;
  private final Map<String, String> failures = new ConcurrentHashMap<>();

  private Manager(GroupRun run) {
    this.run = run;
  }

  /** Returns at a stop. */
  public static void run(GroupRun run, ManagerParameters parameters) throws IOException {
    run.report(
        run.home().shorten(run.home().parameterPath(GroupName.MANAGER)), parameters.transcript());
    new Manager(run).manage(parameters);
  }

  /** The file is optional. */
  public static ManagerParameters parameters(Home home) throws IOException {
    Path file = home.parameterPath(GroupName.MANAGER);
    return Files.exists(file)
        ? ManagerParameters.read(home.parameterFile(file))
        : ManagerParameters.defaults();
  }

  private void manage(ManagerParameters parameters) throws IOException {
    Supervisor supervisor = new Supervisor(run.home(), parameters, run.notices());
    Purger purger = new Purger(run.home(), parameters.purges(), run.notices());
    LagWatch lags = new LagWatch(run.home(), parameters.lag(), run.notices());
    Interval check = new Interval(parameters.checkInterval());
    try (Listener listener = new Listener(run.home(), parameters, run.notices())) {
      listener.tend();
      run.mailbox().on(Mailbox.Action.GETPORTINFO, unused -> describe(listener));
      run.mailbox().on(Mailbox.Action.GETPURGEOLDEXTRACTS, unused -> purger.describe());
      // The listener has its own thread, so that a slow AUTOSTART does not delay pumps.
      try (PeriodicTask port =
          PeriodicTask.start("port", ROUND, () -> attempt("listen", listener::tend))) {
        supervisor.autostart();
        run.progress().working();
        run.progress().atEnd(true);
        while (!run.stop().isRequested()) {
          attempt("restart groups", supervisor::restartAbended);
          if (check.isDue()) {
            attempt("purge trails", purger::purge);
            attempt("check lag", lags::check);
          }
          port.check();
          run.stop().pause(ROUND);
        }
      }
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
