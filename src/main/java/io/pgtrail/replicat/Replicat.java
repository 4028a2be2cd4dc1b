package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.apply.CheckpointTable;
import io.pgtrail.apply.CollisionSwitch;
import io.pgtrail.apply.PostgresSink;
import io.pgtrail.delivery.Delivery;
import io.pgtrail.disk.ExclusiveLock;
import io.pgtrail.export.Export;
import io.pgtrail.fault.Code;
import io.pgtrail.home.Group;
import io.pgtrail.home.Groups;
import io.pgtrail.home.Home;
import io.pgtrail.home.Logins;
import io.pgtrail.mapping.StreamVariables;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.MapRule;
import io.pgtrail.params.ReplicatParameters;
import io.pgtrail.params.Words;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.process.DiscardFile;
import io.pgtrail.process.GroupRun;
import io.pgtrail.process.Mailbox;
import io.pgtrail.sink.Sink;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;

/** Joins a group's trail, its parameters and its target. {@link Delivery} has the guarantees. */
public final class Replicat {
  private Replicat() {}

  /** Returns at a stop, or at the end of a task. */
  public static void run(GroupRun given) throws IOException {
    Home home = given.home();
    ReplicatParameters parameters = given.group().replicatParameters(home);
    given.report(parameters.common());
    TableMap.checkExpressions(parameters);
    StreamVariables.record(
        home, given.group().name(), parameters.maps().stream().map(MapRule::rows));
    if (parameters.export() != null) {
      export(given, parameters);
      return;
    }
    Endpoint endpoint = Logins.resolve(home, parameters.common());
    GroupRun run = given.group().task() ? prepareTask(given, parameters, endpoint) : given;
    CollisionSwitch collisions = new CollisionSwitch();
    for (boolean on : List.of(true, false)) {
      run.mailbox()
          .on(
              (on ? "" : "NO") + "HANDLECOLLISIONS",
              tables -> {
                collisions.set(
                    tables.isEmpty() ? null : Words.whole(tables, Words::tablePattern), on);
                String done =
                    "HANDLECOLLISIONS is "
                        + (on ? "on" : "off")
                        + " for "
                        + (tables.isEmpty() ? "all tables" : tables)
                        + ", until the process ends.";
                run.notices().tell(Code.PROCESS_EVENT, done);
                return Mailbox.Reply.of(done);
              });
    }
    try (ExclusiveLock lock =
        run.await(
            "A LOAD, which is applying the DDL before its snapshot.",
            () ->
                ExclusiveLock.tryAcquire(
                    home.processFile(run.group().name(), Groups.TARGET_LOCK)))) {
      if (lock != null) {
        deliver(
            run,
            parameters,
            discards ->
                () ->
                    PostgresSink.open(
                        new PostgresSink.Settings(
                            endpoint, parameters, run, discards, collisions)));
      }
    }
  }

  private static void export(GroupRun run, ReplicatParameters parameters) throws IOException {
    if (run.group().task()) {
      throw parameters
          .common()
          .start()
          .error(
              "the files of a load are for a database.",
              "Run LOAD for the Replicat of the changes.");
    }
    Export export = new Export(run, parameters);
    deliver(run, parameters, discards -> () -> export.open(discards));
  }

  private static void deliver(
      GroupRun run, ReplicatParameters parameters, Function<DiscardFile, Sink.Opener> sinks)
      throws IOException {
    try (DiscardFile discards =
        new DiscardFile(run.home(), run.group(), parameters.common().discards())) {
      if (parameters.common().discards().purge()) {
        discards.purge();
      }
      Delivery.run(
          run,
          sinks.apply(discards),
          discards,
          parameters.batchChanges(),
          run.group().task() || parameters.endsAtRuntime() ? Instant.now() : Instant.MAX);
    }
  }

  /** In GoldenGate such a group has no checkpoint, so nobody has added a table for one. */
  private static GroupRun prepareTask(
      GroupRun run, ReplicatParameters parameters, Endpoint endpoint) throws IOException {
    Group group = run.group();
    if (group.input() == null) {
      if (parameters.files() == null) {
        throw parameters
            .common()
            .start()
            .error(
                "the file does not say what this SPECIALRUN reads.",
                "Add EXTFILE and the path that the load's Extract writes.");
      }
      group = group.withInput(parameters.files());
      new Groups(run.home()).save(group);
    }
    try (Connection connection = Connections.open(endpoint, "replicat " + group.name())) {
      new CheckpointTable(requireNonNull(group.checkpointTable())).create(connection, endpoint);
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "create the checkpoint table");
    }
    return run.as(group);
  }
}
