package io.pgtrail.pump;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.trail.Trail;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.regex.Pattern;

/** Which trails a pump may write through this home's Manager. */
final class AllowedTrails {
  private static final Pattern PATH =
      Pattern.compile("/?(?:(?!\\.\\./)[^/\\p{Cntrl}]{1,100}/){0,16}\\w[\\w-]{0,63}");

  private AllowedTrails() {}

  /** Returns the trail, and fails if a pump may not write it. */
  static Trail require(Home home, Group.Output output) throws IOException {
    if (!PATH.matcher(output.path()).matches()) {
      throw new Fault(
          Code.TRAIL_NOT_ALLOWED,
          "The trail's name has .. in it, or characters that a remote trail may not have.",
          "Name it as in dirdat/rt.");
    }
    if (output.megabytes() < 1
        || output.firstSequence() < 0
        || output.firstSequence() > Trail.LAST_SEQUENCE) {
      throw Wire.malformed("the trail's size or first number is out of range");
    }
    Trail trail = home.trail(output.path());
    Path directory = real(DurableFiles.directoryOf(trail.prefix()));
    boolean allowed = false;
    for (String folder : home.globals().outputDirectories()) {
      allowed |= directory.startsWith(real(home.resolve(folder)));
    }
    if (!allowed) {
      throw new Fault(
          Code.TRAIL_NOT_ALLOWED,
          "Trail " + output.path() + " is outside the folders that pumps may write to.",
          "Put it under dirdat, or add ALLOWOUTPUTDIR to GLOBALS in the Manager's home.");
    }
    for (Group group : new Groups(home).all()) {
      if (group.outputs().stream()
          .anyMatch(own -> !own.remote() && home.trail(own.path()).equals(trail))) {
        throw new Fault(
            Code.TRAIL_IN_USE,
            "Trail " + output.path() + " belongs to " + group.title() + " of the Manager's home.",
            "A trail has one writer: choose another name.");
      }
    }
    return trail;
  }

  /**
   * Resolves symbolic links in the part of the path that exists, so that a link cannot lead out of
   * the allowed directories.
   */
  private static Path real(Path path) throws IOException {
    return Files.exists(path, LinkOption.NOFOLLOW_LINKS)
        ? path.toRealPath()
        : real(DurableFiles.directoryOf(path)).resolve(path.getFileName());
  }
}
