package io.pgtrail.pump;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.home.Role;
import io.pgtrail.simulation.FakeDisk;
import io.pgtrail.support.Samples;
import io.pgtrail.support.Scratch;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** The pump and the Replicat of every {@link Schedule}, as ADD and their parameters define them. */
final class SimulatedGroups {
  static final String TARGET = "simulation";

  static final Group PUMP =
      group("P1", new Role.Pump("dirdat/aa"))
          .withOutputs(List.of(new Group.Output("dirdat/rt", false, 1, 0, new UUID(0, 2))));
  static final Group REPLICAT =
      group("R1", new Role.Replicat("dirdat/rt", Samples.name("pgtrail.checkpoint")));

  static final ExtractParameters PUMP_PARAMETERS =
      Scratch.unchecked(
          () ->
              ExtractParameters.read(
                  ParameterFile.received(
                      "p1.prm", "EXTRACT P1\nEXTTRAIL dirdat/rt\nTABLE public.*;"),
                  "P1"));

  static final ReplicatParameters REPLICAT_PARAMETERS =
      Scratch.unchecked(
          () ->
              ReplicatParameters.read(
                  ParameterFile.received(
                      "r1.prm",
                      "REPLICAT R1\nTARGETMEMORY " + TARGET + "\nMAP public.*, TARGET public.*;"),
                  "R1"));

  /**
   * These are on a disk that never fails. Otherwise a lost group file would pass for the damage
   * that an omitted sync is expected to do to a trail.
   */
  static final Groups STORED = new Groups(new Home(new FakeDisk().path("/"), Map.of()));

  static {
    Scratch.unchecked(
        () -> {
          STORED.save(REPLICAT);
          return null;
        });
  }

  private SimulatedGroups() {}

  private static Group group(String name, Role role) {
    return new Group(
        new GroupName(name),
        new UUID(0, 3),
        Instant.EPOCH,
        null,
        null,
        role,
        List.of(),
        null,
        null);
  }
}
