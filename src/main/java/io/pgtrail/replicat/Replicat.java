package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.MapRule;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.mapping.StreamVariables;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.Mailbox;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.target.Sink;
import io.pgtrail.target.event.Export;
import io.pgtrail.target.postgres.CollisionSwitch;
import io.pgtrail.target.postgres.PostgresSink;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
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
