package io.pgtrail.admin;

import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.Launcher;
import io.pgtrail.runtime.Mailbox;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.home.StartPoint;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.runtime.status.Statistics;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Starts, stops and asks groups, whether they run in the background, in a terminal or as a service.
 */
public record ProcessAdmin(Admin admin, Home home) {
  /** Whether a command had anything to do, and how the group stands after it. */
  public record Outcome(boolean changed, GroupView group) {}

  /**
   * Returns once the group works; fails with its reason if it does not get that far.
   *
   * @param skip what to pass over first; null for nothing
   */
  public Outcome start(Group group, @Nullable StartPoint skip) throws IOException {
    if (skip == null && Observed.of(home, group.name()).isAlive()) {
      return new Outcome(false, admin.monitor().view(group));
    }
    Group ordered = skip == null ? null : admin.positions().skip(group, skip);
    try {
      Launcher launcher = new Launcher(home);
      launcher.awaitStart(group, launcher.spawn(group));
    } catch (Fault fault) {
      if (ordered != null) {
        admin.positions().withdraw(ordered, group.start());
      }
      throw fault;
    }
    return new Outcome(true, admin.monitor().view(admin.groups().require(null, group.name())));
  }

  /** Returns once the process has ended. */
  public Outcome stop(Group group, boolean kill) throws IOException {
    boolean needed = Observed.of(home, group.name()).isAlive();
    new Launcher(home).end(group.name(), kill);
    return new Outcome(needed, admin.monitor().view(group));
  }

  /** Puts a request to the running group. */
  public Mailbox.Reply ask(Group group, Mailbox.Action action, String argument) throws IOException {
    admin.monitor().running(group);
    return new Mailbox(home, group).ask(action, argument);
  }

  /** Returns the counts since the group's process began. */
  public List<Statistics.Entry> totals(Group group) throws IOException {
    return statistics(group, false).stream()
        .filter(entry -> entry.period() == Statistics.Period.TOTAL)
        .toList();
  }

  /** {@code reset} begins the LATEST period anew, after these figures. */
  public List<Statistics.Entry> statistics(Group group, boolean reset) throws IOException {
    return ask(group, Mailbox.Action.STATS, reset ? Mailbox.RESET : "").statistics();
  }
}
