package io.pgtrail.target.state;

import static java.util.Objects.requireNonNull;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DdlCommand;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The records of one Replicat's tables, in memory. Whoever stores them keeps this in step with what
 * it has read and written. One thread uses it.
 */
public final class TableStates {
  private final Map<TableName, TableRecord> records = new LinkedHashMap<>();
  private @Nullable Baseline baseline;
  private Map<Integer, Lsn> positionsBySource = Map.of();
  private @Nullable Map<Integer, List<TableRecord>> bySourceOid;
  private @Nullable Boolean isCutOver;
  private long version;

  public void replace(Collection<TableRecord> all, @Nullable Baseline newBaseline) {
    records.clear();
    baseline = newBaseline;
    changed();
    all.forEach(this::put);
  }

  /** For a target that version 1 has left with positions by the OID of the source table. */
  public void positionsBySource(Map<Integer, Lsn> positions) {
    positionsBySource = positions;
    changed();
  }

  public boolean isEmpty() {
    return records.isEmpty() && positionsBySource.isEmpty();
  }

  public void put(TableRecord record) {
    records.put(record.target(), record);
    changed();
  }

  public void remove(TableName target) {
    records.remove(target);
    changed();
  }

  public void baseline(@Nullable Baseline newBaseline) {
    baseline = newBaseline;
    changed();
  }

  private void changed() {
    bySourceOid = null;
    isCutOver = null;
    version++;
  }

  /** The version rises with every change, so that derived values can be cached until then. */
  public long version() {
    return version;
  }

  public @Nullable Baseline baseline() {
    return baseline;
  }

  public List<TableRecord> all() {
    return List.copyOf(records.values());
  }

  public boolean has(TableName target) {
    return records.containsKey(target);
  }

  public TableRecord get(TableName target) {
    TableRecord record = records.get(target);
    return record != null ? record : TableRecord.initial(target);
  }

  public TableState stateOf(TableName target) {
    return get(target).state();
  }

  public List<TableName> where(Predicate<TableState> test) {
    return records.values().stream()
        .filter(record -> test.test(record.state()))
        .map(TableRecord::target)
        .toList();
  }

  /** After a cutover with a link back, no table is applied to, not even one that is made later. */
  public boolean isCutOver() {
    if (isCutOver == null) {
      isCutOver =
          !where(
                  state ->
                      state instanceof TableState.Retired retired && retired.successor() == null)
              .isEmpty();
    }
    return isCutOver;
  }

  /** Whether neither the stream nor a load has given any table its rows yet. */
  public boolean isUntouched() {
    return records.values().stream()
        .noneMatch(record -> record.contents() == TableRecord.Contents.OURS);
  }

  /**
   * The commit from which on the changes of a source table belong in a target table. A target that
   * has no record may be one that the source had dropped or renamed before a load's snapshot.
   */
  public Lsn positionOf(TableDefinition source, TableName target) {
    return recordedPosition(source, target)
        .max(positionsBySource.getOrDefault(source.oid(), Lsn.ZERO));
  }

  private Lsn recordedPosition(TableDefinition source, TableName target) {
    TableRecord record = records.get(target);
    if (record != null) {
      return record.state().from();
    }
    boolean isCovered =
        baseline != null
            && baseline.covers(Stream.concat(source.lineage().stream(), Stream.of(target)));
    return underAnotherName(source)
        .map(other -> other.state().from())
        .reduce(isCovered ? requireNonNull(baseline).snapshot() : Lsn.ZERO, Lsn::max);
  }

  /** The records that know this source table by a name that it had before, or has later. */
  public Stream<TableRecord> underAnotherName(TableDefinition source) {
    Predicate<RecordedSource> isRenamed =
        each -> each.oid() == source.oid() && !source.lineage().contains(each.name());
    return fedBy(source.oid()).filter(record -> record.sources().stream().anyMatch(isRenamed));
  }

  public Stream<TableRecord> fedBy(int oid) {
    if (bySourceOid == null) {
      bySourceOid = new HashMap<>();
      for (TableRecord record : records.values()) {
        for (RecordedSource source : record.sources()) {
          bySourceOid.computeIfAbsent(source.oid(), unused -> new ArrayList<>()).add(record);
        }
      }
    }
    return bySourceOid.getOrDefault(oid, List.of()).stream();
  }

  /**
   * The records of the tables whose MAPs are not what their rows have come through, with the
   * digests of the present ones.
   */
  public List<TableRecord> remappedBy(TableMap map) {
    List<TableRecord> remapped = new ArrayList<>();
    for (TableRecord record : records.values()) {
      List<RecordedSource> now =
          record.sources().stream()
              .map(source -> source.withMap(map.digestOf(source.name(), record.target())))
              .toList();
      if (record.hasOtherRulesThan(now)) {
        remapped.add(record.withSources(now));
      }
    }
    return remapped;
  }

  /** The tables that the Replicat is to load by itself. */
  public List<TableName> awaitingReload(TableMap map) {
    return where(state -> state.needsLoadFor(TableState.Cause.REWRITTEN)).stream()
        .filter(target -> get(target).isMappedBy(map))
        .toList();
  }

  /** Why DDL of this commit is not for the target, whatever its parameters say; null if it is. */
  public @Nullable String whyCovered(DdlCommand.Change change, Lsn commit, TableMap map) {
    if (isCutOver()) {
      return "This Replicat has been cut over.";
    }
    return baseline != null && baseline.covers(change, commit, map)
        ? "The first load has brought its result."
        : null;
  }
}
