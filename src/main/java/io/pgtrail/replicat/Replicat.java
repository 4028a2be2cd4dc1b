package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.apply.CheckpointTable;
import io.pgtrail.apply.CollisionSwitch;
import io.pgtrail.apply.PostgresSink;
import io.pgtrail.delivery.Delivery;
import io.pgtrail.fault.Code;
import io.pgtrail.home.Group;
import io.pgtrail.home.Groups;
import io.pgtrail.home.Home;
import io.pgtrail.home.Logins;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.ReplicatParameters;
import io.pgtrail.params.Words;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.process.DiscardFile;
import io.pgtrail.process.GroupRun;
import io.pgtrail.process.Mailbox;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;

/** Joins a group's trail, its parameters and its target. {@link Delivery} has the guarantees. */
public final class Replicat {
  private Replicat() {}

  /** Returns at a stop, or at the end of a task. */
  public static void run(GroupRun given) throws IOException {
    Home home = given.home();
    ReplicatParameters parameters = given.group().replicatParameters(home);
    given.report(parameters.common());
    TableMap.checkExpressions(parameters);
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
    try (DiscardFile discards =
        new DiscardFile(home, run.group(), parameters.common().discards())) {
      if (parameters.common().discards().purge()) {
        discards.purge();
      }
      PostgresSink.Settings settings =
          new PostgresSink.Settings(endpoint, parameters, run, discards, collisions);
      Delivery.run(
          run,
          () -> PostgresSink.open(settings),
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
