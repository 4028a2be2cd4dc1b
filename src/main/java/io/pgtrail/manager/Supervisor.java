package io.pgtrail.manager;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.ManagerParameters;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Notices;
import io.pgtrail.runtime.Launcher;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.runtime.status.State;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Obeys AUTOSTART and AUTORESTART. Its counts of restarts last as long as the Manager does. */
final class Supervisor {
  /** What is known of one group's abends. */
  private static final class History {
    final Deque<Instant> restarts = new ArrayDeque<>();
    @Nullable Instant abendSeen;
    @Nullable Process starting;
    boolean gaveUp;
  }

  private final Notices notices;
  private final Home home;

  private final Launcher launcher;
  private final Map<GroupName, History> histories = new HashMap<>();

  Supervisor(Home home, Notices notices) {
    this.notices = notices;
    this.home = home;

    this.launcher = new Launcher(home);
  }

  /**
   * Returns once each works or has failed, so that a script can go on from START MANAGER. A group
   * that the {@code earlier} patterns match is left alone, since somebody may have stopped it.
   */
  void autostart(
      List<ManagerParameters.GroupPattern> patterns, List<ManagerParameters.GroupPattern> earlier)
      throws IOException {
    Map<Group, Process> starting = new LinkedHashMap<>();
    for (Group group : new Groups(home).all()) {
      if (patterns.stream().anyMatch(pattern -> matches(pattern, group))
          && earlier.stream().noneMatch(pattern -> matches(pattern, group))
          && !Observed.of(home, group.name()).isAlive()) {
        notices.tell(Code.PROCESS_EVENT, "Starting " + group.title() + " (AUTOSTART).");
        starting.put(group, launcher.spawn(group));
      }
    }
    for (Map.Entry<Group, Process> start : starting.entrySet()) {
      try {
        launcher.awaitStart(start.getKey(), start.getValue());
      } catch (Fault fault) {
        notices.tell(Code.MANAGER_SETBACK, fault.problem());
      }
    }
  }

  void restartAbended(List<ManagerParameters.Restart> rules) throws IOException {
    if (rules.isEmpty()) {
      return;
    }
    for (Group group : new Groups(home).all()) {
      for (ManagerParameters.Restart rule : rules) {
        if (matches(rule.groups(), group)) {
          tend(group, rule, histories.computeIfAbsent(group.name(), name -> new History()));
          break;
        }
      }
    }
  }

  private void tend(Group group, ManagerParameters.Restart rule, History history)
      throws IOException {
    Observed seen = Observed.of(home, group.name());
    if (seen.state() != State.ABENDED
        || launcher.wasKilled(group.name(), seen)
        || (history.starting != null && history.starting.isAlive())) {
      history.abendSeen = null;
      return;
    }
    Instant now = Instant.now();
    history.abendSeen = requireNonNullElse(history.abendSeen, now);
    history.restarts.removeIf(restart -> restart.plus(rule.reset()).isBefore(now));
    if (history.restarts.size() >= rule.retries()) {
      if (!history.gaveUp) {
        notices.tell(
            Code.RESTARTING,
            "%s has abended after %s restarts, and is left so until RESETMINUTES have passed. INFO %s shows the cause."
                .formatted(group.title(), history.restarts.size(), group.name()));
      }
      history.gaveUp = true;
    } else if (!now.isBefore(history.abendSeen.plus(rule.pause()))) {
      history.restarts.add(now);
      history.gaveUp = false;
      history.abendSeen = null;
      notices.tell(
          Code.RESTARTING,
          "Restarting %s (try %s of %s)."
              .formatted(group.title(), history.restarts.size(), rule.retries()));
      history.starting = launcher.spawn(group);
    }
  }

  private static boolean matches(ManagerParameters.GroupPattern pattern, Group group) {
    return pattern.matches(group.kind().name(), group.name().value());
  }
}
