package io.pgtrail.admin.pipeline;

import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.Admin;
import io.pgtrail.extract.Registration;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.trail.TrailReaders;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Says what the removal of a pipeline takes and what it leaves, from the files of the home alone.
 *
 * @param removed completes "It removes ..."
 * @param left whole sentences
 */
public record PipelineRemoval(List<String> removed, List<String> left) {
  private static final String KEPT =
      " has been edited, so it is kept with the time added to its name.";

  public static PipelineRemoval of(Admin admin, NamedPipeline pipeline) throws IOException {
    Home home = admin.home();
    List<String> removed = new ArrayList<>(List.of("the groups " + Listing.of(pipeline.groups())));
    List<String> left =
        new ArrayList<>(
            List.of("The target's tables stay, and so do the replica identities on the source."));
    Registration registration = Registration.read(home, pipeline.groups().get(0));
    if (registration != null) {
      removed.add(
          "on the source, the slot %s with its publications, and the capture of DDL unless another Extract uses it"
              .formatted(registration.slot()));
    }
    removed.add("on the target, the checkpoint and the states of the tables");
    removed.add("the trail " + pipeline.trail());
    removed.add(
        "the stored logins "
            + Listing.of(Stream.of(NamedPipeline.Side.values()).map(pipeline::alias).toList()));
    for (GroupName group : pipeline.groups()) {
      String file = home.shorten(home.parameterPath(group));
      removed.add(file);
      if (pipeline.files().isEdited(group)) {
        left.add(file + KEPT);
      }
    }
    if (Files.exists(pipeline.files().managerPath())) {
      String file = home.shorten(pipeline.files().managerPath());
      removed.add(file);
      if (pipeline.files().isManagerFileEdited()) {
        left.add(file + KEPT);
      }
    }
    NamedPipeline back = ReverseLink.pipelineOf(admin, pipeline.groups().get(1));
    if (back.isSetUp()) {
      boolean runs = Observed.of(home, back.groups().get(0)).isAlive();
      left.add(
          "The link back, %s, %s, and has a slot on the target. STOP and DELETE those groups when you no longer need it."
              .formatted(Listing.of(back.groups()), runs ? "still runs" : "is stopped"));
    }
    return new PipelineRemoval(removed, left);
  }

  /** For groups that were set up by hand, of which {@code way} leads to the Replicat. */
  public static PipelineRemoval of(Admin admin, List<Group> way) throws IOException {
    return new PipelineRemoval(
        groupsOnlyFor(admin, way).stream()
            .map(
                group ->
                    group.title()
                        + (group.captures()
                            ? ", with its slot and publications"
                            : group.isPump() ? "" : ", with its checkpoint"))
            .toList(),
        List.of("The target's tables, the parameter files, the logins and the trail files stay."));
  }

  /** Returns the Replicat, and then each group before it whose trails nobody else reads. */
  public static List<Group> groupsOnlyFor(Admin admin, List<Group> way) throws IOException {
    List<Group> groups = new ArrayList<>(List.of(way.get(way.size() - 1)));
    for (int place = way.size() - 2; place >= 0; place--) {
      Group writer = way.get(place);
      if (writer.outputs().size() > 1
          || TrailReaders.groups(admin.home().trail(writer.outputs().get(0).path())).size() > 1) {
        break;
      }
      groups.add(writer);
    }
    return groups;
  }

  /** {@code verb} is "Removed" or "Would remove". */
  public String text(String verb) {
    return verb
        + ":"
        + removed.stream().map(part -> "\n  - " + part).collect(joining())
        + "\n"
        + String.join("\n", left);
  }
}
