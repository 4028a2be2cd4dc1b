package io.pgtrail.admin;

import io.pgtrail.home.Group;
import io.pgtrail.home.Home;
import io.pgtrail.process.Launcher;
import io.pgtrail.process.Observed;
import java.io.IOException;

/** Starts and stops groups, whether they run in the background, in a terminal or as a service. */
public final class ProcessAdmin {
  /** Whether a command had anything to do, and how the group stands after it. */
  public record Outcome(boolean changed, GroupView group) {}

  private final Admin admin;
  private final Home home;
  private final Launcher launcher;

  ProcessAdmin(Admin admin) {
    this.admin = admin;
    this.home = admin.home();
    this.launcher = new Launcher(home);
  }

  /** Returns once the group works; fails with its reason if it does not get that far. */
  public Outcome start(Group group) throws IOException {
    boolean needed = !Observed.of(home, group.name()).isAlive();
    if (needed) {
      launcher.awaitStart(group.kind(), group.name(), launcher.spawn(group.kind(), group.name()));
    }
    return new Outcome(needed, admin.monitor().view(group));
  }

  /** Returns once the process has ended. */
  public Outcome stop(Group group, boolean kill) throws IOException {
    boolean needed = Observed.of(home, group.name()).isAlive();
    launcher.end(group.name(), kill);
    return new Outcome(needed, admin.monitor().view(group));
  }
}
