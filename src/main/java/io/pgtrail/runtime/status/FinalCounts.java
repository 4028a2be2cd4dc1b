package io.pgtrail.runtime.status;

import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The counts with which a group's last process ended, for display only. A start removes them, so a
 * process that was killed leaves none.
 */
public record FinalCounts(int version, List<Statistics.Entry> tables) {
  private static final int VERSION = 1;
  private static final String EXTENSION = "counts";

  /** Returns null if there are none. */
  public static @Nullable List<Statistics.Entry> read(Home home, GroupName group)
      throws IOException {
    try {
      FinalCounts stored =
          Json.read(home.processFile(group, EXTENSION), FinalCounts.class, VERSION);
      return stored == null ? null : stored.tables();
    } catch (Fault unreadable) {
      return null;
    }
  }

  public static void write(Home home, GroupName group, ChangeCounters counters, Instant since) {
    List<Statistics.Entry> tables =
        counters.totals().entrySet().stream()
            .map(
                total ->
                    new Statistics.Entry(
                        total.getKey(), Statistics.Period.TOTAL, since, total.getValue()))
            .toList();
    try {
      DurableFiles.replaceUnsynced(
          home.processFile(group, EXTENSION), Json.encode(new FinalCounts(VERSION, tables)));
    } catch (IOException e) {
      // A full disk must not hide why the process ends.
    }
  }

  public static void delete(Home home, GroupName group) throws IOException {
    Files.deleteIfExists(home.processFile(group, EXTENSION));
  }
}
