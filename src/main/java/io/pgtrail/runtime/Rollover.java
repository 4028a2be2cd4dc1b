package io.pgtrail.runtime;

import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/**
 * A request that a group's trails begin new files. It is a file in dirchk, so that it can be made
 * whether the group runs or not. A crash may drop it, which only leaves the files longer.
 */
public final class Rollover {
  private final Path file;
  private final Interval look = new Interval(Duration.ofMillis(200));

  public Rollover(Home home, GroupName group) {
    file = home.checkpointFile(group, "rollover");
  }

  public void request() throws IOException {
    DurableFiles.publish(file, new byte[0]);
  }

  /** Returns true once for each request. It is cheap enough to call in a loop. */
  public boolean take() throws IOException {
    return look.isDue() && Files.exists(file) && Files.deleteIfExists(file);
  }
}
