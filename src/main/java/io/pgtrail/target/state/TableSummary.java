package io.pgtrail.target.state;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.ProcessFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What INFO, health and the metrics show of a Replicat's tables, so that they need not ask the
 * target. The Replicat writes it to dirpcs, and so does a task while the Replicat does not run. It
 * is for display only, and is not synced.
 *
 * @param unproven those that have had changes, since no others have a record
 */
public record TableSummary(
    int live, int unproven, int needingLoad, int loading, int retired, List<String> warnings) {
  private static final int VERSION = 1;
  private static final int MAX_WARNINGS = 20;
  private static final ProcessFile<Stored> FILE =
      new ProcessFile<>("tables", Stored.class, VERSION);

  public record Stored(int version, TableSummary tables) {}

  /** Sums up the tables that the MAPs still take. {@code advice} gives null if all is well. */
  public static TableSummary of(
      TableStates states,
      Predicate<TableRecord> isMapped,
      Function<TableRecord, @Nullable String> advice) {
    List<TableRecord> records = states.all().stream().filter(isMapped).toList();
    List<String> warnings =
        new ArrayList<>(records.stream().map(advice).filter(Objects::nonNull).distinct().toList());
    int omitted = warnings.size() - MAX_WARNINGS;
    if (omitted > 0) {
      warnings.subList(MAX_WARNINGS, warnings.size()).clear();
      warnings.add(omitted + " more tables are not LIVE.");
    }
    return new TableSummary(
        count(records, TableState.Live.class::isInstance),
        count(records, TableState.Unproven.class::isInstance),
        count(records, TableState.NeedsLoad.class::isInstance),
        count(records, TableState::isOwnedByLoad),
        count(records, TableState.Retired.class::isInstance),
        warnings);
  }

  public static TableSummary of(TableStates states, TableMap map, GroupName group) {
    return of(states, record -> record.isMappedBy(map), record -> Advice.about(record, group));
  }

  private static int count(List<TableRecord> records, Predicate<TableState> test) {
    return (int) records.stream().map(TableRecord::state).filter(test).count();
  }

  /** Null if nothing has written it, or a power cut has taken it. */
  public static @Nullable TableSummary read(Home home, GroupName group) throws IOException {
    Stored stored = FILE.read(home, group);
    return stored == null ? null : stored.tables();
  }

  public void write(Home home, GroupName group) {
    FILE.write(home, group, new Stored(VERSION, this));
  }

  public static void delete(Home home, GroupName group) throws IOException {
    FILE.delete(home, group);
  }
}
