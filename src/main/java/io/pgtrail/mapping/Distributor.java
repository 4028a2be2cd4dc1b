package io.pgtrail.mapping;

import static java.util.Objects.requireNonNull;

import io.pgtrail.change.Event;
import io.pgtrail.change.RowChange;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.change.TableName;
import io.pgtrail.params.TableRule;
import io.pgtrail.params.Toggles;
import io.pgtrail.process.GroupRun;
import io.pgtrail.process.Tally;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Deals a stream's events out to the trails whose TABLE statements take them. A trail gets a
 * transaction only if it gets one of its changes, and gets every heartbeat. It makes nothing
 * durable, and lives as long as one pass over the stream.
 */
public final class Distributor {
  /** Takes the events of the trail at an index of the outputs. */
  @FunctionalInterface
  public interface Outlet {
    void append(int output, Event event) throws IOException;
  }

  /** A trail that takes a table. */
  private record Destination(int output, Toggles toggles, Tally.Counter counter) {}

  private final Outputs outputs;
  private final Selection selection;
  private final Outlet outlet;
  private final GroupRun run;
  private final Map<TableDefinition, List<Destination>> destinations = new HashMap<>();
  private final BitSet begun = new BitSet();
  private final BitSet withheld = new BitSet();
  private Event.@Nullable Begin open;

  public Distributor(Outputs outputs, Selection selection, Outlet outlet, GroupRun run) {
    this.outputs = outputs;
    this.selection = selection;
    this.outlet = outlet;
    this.run = run;
  }

  /**
   * Between transactions: says whether a trail has what comes next already, and is to get none of
   * it.
   */
  public void withhold(int output, boolean hasIt) {
    withheld.set(output, hasIt);
  }

  /** Returns whether the event has completed something in any trail. */
  public boolean accept(Event event) throws IOException {
    if (event instanceof RowChange change) {
      for (Destination destination : destinationsOf(change.table())) {
        if (destination.toggles().takes(change.kind()) && append(destination.output(), change)) {
          destination.counter().count(change.kind());
        }
      }
    } else if (event instanceof Event.Begin begin) {
      open = begin;
    } else if (event instanceof Event.Commit) {
      return finish(event);
    } else if (event instanceof Event.Heartbeat) {
      begun.set(0, outputs.trails().size());
      begun.andNot(withheld);
      return finish(event);
    } else if (event instanceof Event.Truncate truncate) {
      truncate(truncate);
    } else {
      for (Destination destination : destinationsOf(((Event.NeedsLoad) event).table())) {
        append(destination.output(), event);
      }
    }
    return false;
  }

  private boolean finish(Event last) throws IOException {
    boolean any = !begun.isEmpty();
    for (int output = begun.nextSetBit(0); output >= 0; output = begun.nextSetBit(output + 1)) {
      outlet.append(output, last);
    }
    begun.clear();
    open = null;
    return any;
  }

  private boolean append(int output, Event event) throws IOException {
    if (withheld.get(output)) {
      return false;
    }
    if (!begun.get(output)) {
      begun.set(output);
      outlet.append(output, requireNonNull(open));
    }
    outlet.append(output, event);
    return true;
  }

  private void truncate(Event.Truncate truncate) throws IOException {
    Map<Integer, List<TableDefinition>> emptied = new TreeMap<>();
    Map<Integer, Set<TableName>> notWhole = new HashMap<>();
    for (TableDefinition table : truncate.tables()) {
      for (Destination destination : destinationsOf(table)) {
        if (!withheld.get(destination.output())
            && Truncates.isWanted(destination.toggles(), table.name(), run.notices())) {
          emptied.computeIfAbsent(destination.output(), unused -> new ArrayList<>()).add(table);
          destination.counter().count(Tally.Measure.TRUNCATES);
        } else {
          notWhole
              .computeIfAbsent(destination.output(), unused -> new HashSet<>())
              .addAll(table.ancestors());
        }
      }
    }
    for (Map.Entry<Integer, List<TableDefinition>> tables : emptied.entrySet()) {
      List<TableName> whole = new ArrayList<>(truncate.wholeAncestors());
      whole.removeAll(notWhole.getOrDefault(tables.getKey(), Set.of()));
      append(
          tables.getKey(),
          new Event.Truncate(tables.getValue(), whole, truncate.restartIdentity()));
    }
  }

  /** For each trail, the first TABLE that takes the table decides. */
  private List<Destination> destinationsOf(TableDefinition table) {
    List<Destination> known = destinations.get(table);
    if (known == null) {
      Map<Integer, Destination> byOutput = new LinkedHashMap<>();
      for (TableRule rule : selection.rulesFor(table.lineage())) {
        byOutput.computeIfAbsent(
            outputs.indexOf(rule),
            output ->
                new Destination(
                    output,
                    rule.toggles(),
                    run.progress()
                        .tally()
                        .counter(
                            new Tally.Flow(
                                outputs.trails().get(output).path(), table.name(), table.name()))));
      }
      known = List.copyOf(byOutput.values());
      destinations.put(table, known);
    }
    return known;
  }
}
