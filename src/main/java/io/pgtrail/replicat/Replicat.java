package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.apply.CheckpointTable;
import io.pgtrail.apply.PostgresSink;
import io.pgtrail.delivery.Delivery;
import io.pgtrail.home.Group;
import io.pgtrail.home.Home;
import io.pgtrail.home.Logins;
import io.pgtrail.params.ReplicatParameters;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.process.DiscardFile;
import io.pgtrail.process.GroupRun;
import java.io.IOException;

/** Joins a group's trail, its parameters and its target. {@link Delivery} has the guarantees. */
public final class Replicat {
  private Replicat() {}

  /** Returns at a stop. */
  public static void run(GroupRun run) throws IOException {
    Home home = run.home();
    Group group = run.group();
    ReplicatParameters parameters = group.replicatParameters(home);
    run.report(parameters.common());
    Endpoint endpoint = Logins.resolve(home, parameters.common());
    CheckpointTable checkpoints = new CheckpointTable(requireNonNull(group.checkpointTable()));
    try (DiscardFile discards = new DiscardFile(home, group, parameters.common().discards())) {
      if (parameters.common().discards().purge()) {
        discards.purge();
      }
      Delivery.run(
          run,
          () -> PostgresSink.open(endpoint, checkpoints, parameters, run),
          discards,
          parameters.batchChanges());
    }
  }
}
