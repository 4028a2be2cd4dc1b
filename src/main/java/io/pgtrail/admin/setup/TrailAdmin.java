package io.pgtrail.admin.setup;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailSet;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Gives groups their trails, and takes them away. */
public record TrailAdmin(Home home, Groups groups) {
  public static final int DEFAULT_MEGABYTES = 500;
  public static final int MAX_MEGABYTES = 2000;

  public Group add(GroupName name, String path, boolean remote, int megabytes, int firstSequence)
      throws IOException {
    Group.Output output =
        new Group.Output(path, remote, megabytes, firstSequence, UUID.randomUUID());
    return change(
        name,
        (group, outputs) -> {
          requireFit(group, path, remote);
          if (!remote) {
            claim(path);
          }
          outputs.add(output);
        });
  }

  private void requireFit(Group group, String path, boolean remote) throws IOException {
    if (group.isLoad()) {
      throw new Fault(
          Code.BAD_COMMAND,
          group.title() + " is a load, and has no trail.",
          "Its parameter file names its files, by EXTFILE or RMTFILE.");
    }
    if (remote && !group.isPump()) {
      throw new Fault(
          Code.BAD_COMMAND,
          "Only a pump writes a remote trail, so that the source never waits for the network.",
          "Give %s an EXTTRAIL, and ADD EXTRACT a pump with that as its EXTTRAILSOURCE."
              .formatted(group.title()));
    }
    if (group.isPump() && new RetentionMark(home, group).hasMoved()) {
      throw new Fault(
          Code.BAD_COMMAND,
          group.title() + " has been running, so a new trail would lack what it has read.",
          "Add another pump for that trail.");
    }
    if (group.outputs().size() == TrailSet.MAX_TRAILS) {
      throw new Fault(
          Code.BAD_COMMAND,
          group.title() + " has " + TrailSet.MAX_TRAILS + " trails, which is the limit.",
          "Add another Extract.");
    }
    if (writes(group, path)
        || (!remote && group.isPump() && group.inputTrail(home).equals(home.trail(path)))) {
      throw new Fault(
          Code.TRAIL_IN_USE,
          group.title() + " has the trail " + path + " already.",
          "Choose another name.");
    }
  }

  public Group resize(GroupName name, String path, int megabytes) throws IOException {
    return change(
        name,
        (group, outputs) -> {
          int index = indexOf(group, path);
          outputs.set(index, outputs.get(index).withMegabytes(megabytes));
        });
  }

  /** Removes a trail from its group. The files stay for their readers. */
  public Group delete(@Nullable GroupName name, String path) throws IOException {
    return change(
        name != null ? name : writerOf(path),
        (group, outputs) -> outputs.remove(indexOf(group, path)));
  }

  private GroupName writerOf(String path) throws IOException {
    for (Group group : groups.all()) {
      if (writes(group, path)) {
        return group.name();
      }
    }
    throw new Fault(
        Code.TRAIL_MISMATCH,
        "No group writes the trail " + path + ".",
        "INFO EXTTRAIL * lists the trails.");
  }

  private boolean writes(Group group, String path) {
    return group.outputs().stream().anyMatch(output -> isAt(output, path));
  }

  @FunctionalInterface
  private interface Edit {
    void apply(Group group, List<Group.Output> outputs) throws IOException;
  }

  private Group change(GroupName name, Edit edit) throws IOException {
    groups.require(GroupKind.EXTRACT, name);
    return groups.change(
        GroupKind.EXTRACT,
        name,
        group -> {
          List<Group.Output> outputs = new ArrayList<>(group.outputs());
          edit.apply(group, outputs);
          return group.withOutputs(outputs);
        });
  }

  private int indexOf(Group group, String path) {
    for (int i = 0; i < group.outputs().size(); i++) {
      if (isAt(group.outputs().get(i), path)) {
        return i;
      }
    }
    throw new Fault(
        Code.TRAIL_MISMATCH,
        path + " is not a trail of " + group.title() + ".",
        "INFO " + group.name() + ", DETAIL lists its trails.");
  }

  private boolean isAt(Group.Output output, String path) {
    return home.trail(output.path()).equals(home.trail(path));
  }

  private void claim(String path) throws IOException {
    Trail trail = home.trail(path);
    if (path.endsWith("/") || Files.isDirectory(trail.prefix())) {
      throw new Fault(
          Code.BAD_COMMAND,
          path + " is a directory.",
          "Name the start of the trail's file names too, as in dirdat/aa.");
    }
    for (Group other : groups.all()) {
      if (other.outputs().stream().anyMatch(output -> !output.remote() && isAt(output, path))) {
        throw new Fault(
            Code.TRAIL_IN_USE,
            "Trail " + path + " belongs to " + other.title() + " already.",
            "A trail has one writer: choose another name.");
      }
    }
    if (!trail.sequences().isEmpty()) {
      throw new Fault(
          Code.TRAIL_IN_USE,
          "Files of an earlier trail " + trail + " are still there.",
          "Remove them once no Replicat needs them, or choose another name.");
    }
    trail.clearEnd();
    DurableFiles.createDirectories(DurableFiles.directoryOf(trail.prefix()));
  }
}
