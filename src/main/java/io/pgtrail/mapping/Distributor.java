package io.pgtrail.mapping;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.TableRule;
import io.pgtrail.config.Toggles;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Routes a stream's events to the trails whose TABLE statements select them, filtered and mapped by
 * those statements. A trail gets a transaction only if it gets one of its changes, and gets every
 * heartbeat. The distributor makes nothing durable, and lasts for one pass over the stream.
 */
public final class Distributor {
  /** Takes the events of the trail at an index of the outputs. */
  @FunctionalInterface
  public interface Outlet {
    void append(int output, Event event) throws IOException;
  }

  /** A trail that takes a table, with the mapping of its TABLE statement. */
  private record Destination(
      int output, Toggles toggles, Transform transform, ChangeCounters.Counter counter) {}

  private final Outputs outputs;
  private final List<Selection> selections;
  private final Outlet outlet;
  private final Notices notices;
  private final ChangeCounters counters;
  private final Map<TableDefinition, List<Destination>> destinations = new HashMap<>();
  private final BitSet begun = new BitSet();
  private final BitSet withheld = new BitSet();
  private @Nullable EvalContext open;
  private final DdlShares ddl;
  private final RenameGuard renames;

  /**
   * For each table whose rows DDL has rewritten in the open transaction, these are the trails that
   * do not get the new row images.
   */
  private final Map<Integer, BitSet> withoutImages = new HashMap<>();

  /** These trails skip the row images that are passing now. */
  private BitSet muted = new BitSet();

  /** These muted trails have yet to get the NeedsLoad record that stands in for the images. */
  private final BitSet unwarned = new BitSet();

  public Distributor(
      Outputs outputs,
      String database,
      Outlet outlet,
      RenameGuard renames,
      Notices notices,
      ChangeCounters counters)
      throws IOException {
    this.outputs = outputs;
    this.selections = outputs.selections(database);
    this.outlet = outlet;
    this.renames = renames;
    this.notices = notices;
    this.counters = counters;
    this.ddl = new DdlShares(outputs.ddl(), outputs.ddlHistory(), notices, counters);
  }

  /** Marks a trail that already has the next transaction. Call it only between transactions. */
  public void withhold(int output, boolean hasIt) {
    withheld.set(output, hasIt);
  }

  /** Returns whether any trail has received part of the open transaction. */
  public boolean hasBegun() {
    return !begun.isEmpty();
  }

  /**
   * Routes an event. Returns true if it was a commit, a heartbeat or a new source that any trail
   * has got.
   */
  public boolean accept(Event event) throws IOException {
    if (event instanceof RowChange change) {
      for (Destination destination : destinationsOf(change.table())) {
        RowChange mapped = destination.transform().apply(change, requireNonNull(open));
        if (mapped != null && append(destination.output(), mapped)) {
          destination.counter().count(mapped.kind());
        } else if (mapped != null && unwarned.get(destination.output())) {
          unwarned.clear(destination.output());
          deliver(destination.output(), new Event.NeedsLoad(mapped.table()));
        }
      }
    } else if (event instanceof Event.Begin begin) {
      open = new EvalContext(begin);
    } else if (event instanceof Event.Commit) {
      return finish(event);
    } else if (event.standsAlone()) {
      if (event instanceof Event.NewSource source) {
        renames.beginSource(source.keepsOids());
      }
      begun.set(0, outputs.trails().size());
      begun.andNot(withheld);
      return finish(event);
    } else if (event instanceof Event.Truncate truncate) {
      truncate(truncate);
    } else if (event instanceof Event.Snapshot snapshot) {
      muted = withoutImages.getOrDefault(snapshot.table().oid(), new BitSet());
      for (Destination destination : destinationsOf(snapshot.table())) {
        TableDefinition mapped = destination.transform().output();
        append(destination.output(), new Event.Snapshot(mapped, snapshot.complete()));
      }
      muted = snapshot.complete() ? new BitSet() : muted;
      unwarned.clear();
      unwarned.or(muted);
    } else if (event instanceof Event.Ddl record) {
      share(DdlCommand.of(record));
    } else {
      for (int output = 0; output < selections.size(); output++) {
        Event share = shareOf(event, selections.get(output));
        if (share != null) {
          append(output, share);
        }
      }
    }
    return false;
  }

  private void share(DdlCommand command) throws IOException {
    Set<Integer> dropped =
        command.changes().stream()
            .filter(change -> change.after() == null && change.object().is(DbObject.Kind.TABLE))
            .map(change -> (int) change.relation())
            .collect(toSet());
    if (!dropped.isEmpty()) {
      destinations.keySet().removeIf(table -> dropped.contains(table.oid()));
    }
    Event.Begin transaction = requireNonNull(open).transaction();
    command.refills().forEach(refill -> withoutImages.put((int) refill.oid(), new BitSet()));
    for (int output = withheld.nextClearBit(0);
        output < selections.size();
        output = withheld.nextClearBit(output + 1)) {
      Selection selection = selections.get(output);
      renames.admit(command, transaction.commitLsn(), selection::guarded);
      DdlCommand share = ddl.shareOf(command, selection, transaction, pathOf(output));
      if (share != null) {
        append(output, share.asEvent());
      }
      for (DdlCommand.Refill refill : command.refills()) {
        requireNonNull(withoutImages.get((int) refill.oid()))
            .set(output, share == null || share.refillOf(refill.oid()) == null);
      }
    }
    counters.retire(command.namesGone());
  }

  /** Returns the part of the event that a trail's selection takes, or null if there is none. */
  private @Nullable Event shareOf(Event event, Selection selection) {
    if (event instanceof Event.Sequences sequences) {
      List<SequenceValue> taken =
          sequences.values().stream()
              .filter(value -> selection.takesSequence(value.name(), value.table()))
              .toList();
      return taken.isEmpty() ? null : new Event.Sequences(taken);
    }
    if (event instanceof Event.Marker marker) {
      if (!marker.asksForSelections()) {
        return marker;
      }
      List<String> selected = new ArrayList<>(marker.selections());
      selected.add(outputs.groupName() + "\n" + selection.portable());
      return new Event.Marker(marker.id(), true, selected);
    }
    TableRule rule = selection.ruleFor(event.tables().get(0).lineage());
    return rule != null && rule.toggles().takes(RowChange.Kind.INSERT) ? event : null;
  }

  private boolean finish(Event last) throws IOException {
    boolean any = !begun.isEmpty();
    for (int output = begun.nextSetBit(0); output >= 0; output = begun.nextSetBit(output + 1)) {
      outlet.append(output, last);
    }
    begun.clear();
    withoutImages.clear();
    muted.clear();
    unwarned.clear();
    ddl.commit();
    open = null;
    return any;
  }

  private boolean append(int output, Event event) throws IOException {
    return !muted.get(output) && deliver(output, event);
  }

  private boolean deliver(int output, Event event) throws IOException {
    if (withheld.get(output)) {
      return false;
    }
    if (!begun.get(output)) {
      begun.set(output);
      outlet.append(output, requireNonNull(open).transaction());
    }
    outlet.append(output, event);
    return true;
  }

  private void truncate(Event.Truncate truncate) throws IOException {
    Map<Integer, List<TableDefinition>> emptied = new TreeMap<>();
    Map<Integer, List<TableName>> whole = new HashMap<>();
    for (TableDefinition table : truncate.tables()) {
      for (Destination destination : destinationsOf(table)) {
        int output = destination.output();
        List<TableName> ancestors =
            whole.computeIfAbsent(output, unused -> new ArrayList<>(truncate.wholeAncestors()));
        if (!withheld.get(output)
            && Truncates.isWanted(destination.toggles(), table.name(), notices)) {
          emptied
              .computeIfAbsent(output, unused -> new ArrayList<>())
              .add(destination.transform().output());
          destination.counter().count(ChangeCounters.Measure.TRUNCATES);
        } else {
          ancestors.removeAll(table.ancestors());
        }
      }
    }
    for (Map.Entry<Integer, List<TableDefinition>> tables : emptied.entrySet()) {
      List<TableName> ancestors = requireNonNull(whole.get(tables.getKey()));
      append(
          tables.getKey(),
          new Event.Truncate(tables.getValue(), ancestors, truncate.restartIdentity()));
    }
  }

  private List<Destination> destinationsOf(TableDefinition table) {
    // Looking first spares each row a lambda.
    List<Destination> known = destinations.get(table);
    return known != null ? known : destinations.computeIfAbsent(table, this::findDestinations);
  }

  private List<Destination> findDestinations(TableDefinition table) {
    List<Destination> known = new ArrayList<>();
    Lsn commit = requireNonNull(open).transaction().commitLsn();
    for (int output = 0; output < selections.size(); output++) {
      renames.admit(table.oid(), table.lineage(), commit, selections.get(output)::guarded);
      TableRule rule = selections.get(output).ruleFor(table.lineage());
      if (rule != null) {
        Transform transform = Transform.of(table, rule);
        ChangeCounters.Counter counter =
            counters.counter(new ChangeCounters.Flow(pathOf(output), table.name(), table.name()));
        known.add(new Destination(output, rule.toggles(), transform, counter));
      }
    }

    return known;
  }

  private String pathOf(int output) {
    return outputs.trails().get(output).path();
  }
}
