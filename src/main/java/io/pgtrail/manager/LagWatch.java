package io.pgtrail.manager;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ManagerParameters;
import io.pgtrail.model.Code;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Notices;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.Lag;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.runtime.status.State;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;

/**
 * Obeys LAGINFO, LAGCRITICAL and LAGREPORT: a line when a group crosses a limit, repeated while it
 * stays there.
 */
final class LagWatch {
  private enum Level {
    FINE,
    NOTABLE,
    CRITICAL
  }

  private record Told(Level level, Instant at) {}

  private final Home home;
  private final ManagerParameters.LagLimits limits;
  private final Notices notices;
  private final Map<GroupName, Told> told = new HashMap<>();

  LagWatch(Home home, ManagerParameters.LagLimits limits, Notices notices) {
    this.home = home;
    this.limits = limits;
    this.notices = notices;
  }

  void check() throws IOException {
    for (Group group : new Groups(home).all()) {
      Observed seen = Observed.of(home, group.name());
      if (seen.state() == State.RUNNING) {
        check(group, seen, Instant.now());
      }
    }
  }

  private void check(Group group, Observed seen, Instant now) throws IOException {
    Duration lag = Lag.atLeast(home, group, seen, now);
    Level level =
        isOver(lag, limits.critical())
            ? Level.CRITICAL
            : isOver(lag, limits.info()) ? Level.NOTABLE : Level.FINE;
    Told last = told.getOrDefault(group.name(), new Told(Level.FINE, now));
    boolean repeats =
        level != Level.FINE
            && !limits.reportEvery().isZero()
            && now.isAfter(last.at().plus(limits.reportEvery()));
    if (level != last.level() || repeats) {
      String obstacle = requireNonNull(seen.status()).waitingFor();
      String text =
          "Lag for %s is %s%s seconds."
              .formatted(group.title(), level == Level.FINE ? "back at " : "", lag.toSeconds());
      notices.tell(
          level == Level.CRITICAL ? Code.LAG_CRITICAL : Code.LAG_INFO,
          obstacle == null ? text : text + " It waits for: " + obstacle);
      told.put(group.name(), new Told(level, now));
    }
  }

  private static boolean isOver(Duration lag, Duration limit) {
    return !limit.isZero() && lag.compareTo(limit) > 0;
  }
}
