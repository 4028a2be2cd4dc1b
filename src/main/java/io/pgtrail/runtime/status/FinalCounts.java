package io.pgtrail.runtime.status;

import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The counts with which a group's last process ended, for display only. A start removes them, so a
 * process that was killed leaves none.
 */
public record FinalCounts(int version, List<Statistics.Entry> tables) {
  private static final int VERSION = 1;
  private static final ProcessFile<FinalCounts> FILE =
      new ProcessFile<>("counts", FinalCounts.class, VERSION);

  /** Returns null if there are none. */
  public static @Nullable List<Statistics.Entry> read(Home home, GroupName group)
      throws IOException {
    FinalCounts stored = FILE.read(home, group);
    return stored == null ? null : stored.tables();
  }

  public static void write(Home home, GroupName group, ChangeCounters counters, Instant since) {
    List<Statistics.Entry> tables =
        counters.totals().entrySet().stream()
            .map(
                total ->
                    new Statistics.Entry(
                        total.getKey(), Statistics.Period.TOTAL, since, total.getValue()))
            .toList();
    FILE.write(home, group, new FinalCounts(VERSION, tables));
  }

  public static void delete(Home home, GroupName group) throws IOException {
    FILE.delete(home, group);
  }
}
