package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.pgtrail.mapping.RenameGuard;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.Progress;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.target.Hold;
import io.pgtrail.target.Sink;
import io.pgtrail.target.TableRecords;
import io.pgtrail.target.Target;
import io.pgtrail.target.state.Advice;
import io.pgtrail.target.state.Baseline;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableState.Cause;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.target.state.TableSummary;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Selects the tables that a Replicat applies to, by their states. A source is recorded in the batch
 * that brings its first row, so that a TRUNCATE or a load knows whose rows a table holds.
 */
class StreamingTables implements ServedTables {
  private record Feeding(RecordedSource source, Lsn commit) {}

  private record Waiting(DdlCommand command, Hold hold) {}

  final Sink sink;
  final TableRecords records;
  final TableStates states;
  private final Target target;
  private final TableMap map;
  private final RenameGuard renames;
  private final Home home;
  private final Group group;
  private final Progress progress;
  private final Notices notices;
  private final Map<TableName, List<Feeding>> unstored = new LinkedHashMap<>();

  private @Nullable Waiting waiting;
  private long versionShown = -1;

  /**
   * Each DDL command changes one record of thousands, and matching all against the MAPs is slow.
   */
  private IdentityHashMap<TableRecord, Boolean> areMapped = new IdentityHashMap<>();

  private @Nullable TableSummary shown;

  StreamingTables(
      Target target,
      Sink sink,
      TableMap map,
      Home home,
      Group group,
      Progress progress,
      Notices notices)
      throws IOException {
    this.target = target;
    this.sink = sink;
    this.records = sink.records();
    this.states = records.states();
    this.map = map;
    this.renames = new RenameGuard(home, group.name());
    this.home = home;
    this.group = group;
    this.progress = progress;
    this.notices = notices;
  }

  /** Makes a table UNPROVEN if its MAP has changed since the last session. */
  @Override
  public void resume(Lsn checkpoint) {
    Map<TableName, List<RecordedSource>> remapped =
        states.remappedBy(map).stream().collect(toMap(TableRecord::target, TableRecord::sources));
    records.update(
        remapped.keySet(),
        record ->
            record
                .doubtedFrom(checkpoint)
                .withSources(requireNonNull(remapped.get(record.target()))));
    tellOfNewRules(
        remapped.keySet().stream().filter(table -> states.get(table).isMappedBy(map)).toList());
  }

  @Override
  public void beginSource(boolean keepsOids) {
    records.update(
        states.where(state -> true),
        record ->
            record
                .after(new TableEvent.SourceChanged())
                .withSources(
                    keepsOids
                        ? record.sources()
                        : record.sources().stream().map(RecordedSource::withoutOid).toList()));
    Baseline first = states.baseline();
    if (first != null) {
      records.setBaseline(new Baseline(Lsn.ZERO, first.tables()));
    }
    renames.beginSource(keepsOids);
    waiting = null;
  }

  @Override
  public void tellOfGap(Lsn lsn) {
    tellOfNeed(
        "The trail lacks changes from before LSN "
            + lsn
            + ", so the tables need a load. "
            + (target.keepsRows()
                ? Advice.forGap(group.name())
                : "LOAD " + group.title() + ", REPLACE sends their rows again."));
  }

  @Override
  public @Nullable Hold begin(Lsn checkpoint, boolean hasReloaded) {
    if (hasReloaded) {
      unstored.clear();
      shown = null;
      states.all().forEach(this::requireNotTakenOver);
    }
    if (waiting != null
        && DdlGate.obstacle(waiting.command(), waiting.hold().from(), states, map) == null) {
      waiting = null;
    }
    return waiting == null ? null : waiting.hold();
  }

  private void requireNotTakenOver(TableRecord record) {
    if (record.state() instanceof TableState.Retired retired
        && retired.successor() != null
        && record.isMappedBy(map)) {
      throw new Fault(
          Code.SECOND_FEEDER,
          "%s has taken %s over from %s, which would bring its rows a second time."
              .formatted(retired.successor(), record.target(), group.title()),
          "DELETE %s; or leave the table out with MAPEXCLUDE, and start it again."
              .formatted(group.title()));
    }
  }

  @Override
  public @Nullable Lsn appliesFrom(TableDefinition source, TableName table) {
    boolean isPassedOver =
        target.keepsRows() && (states.isCutOver() || !states.stateOf(table).streams());
    return isPassedOver ? null : states.positionOf(source, table);
  }

  /** NEEDS_LOAD follows a source table whose rename is not in the trail as DDL. */
  @Override
  public void checkSource(TableDefinition source, Lsn commit) {
    if (target.keepsRows()
        && states
            .underAnotherName(source)
            .anyMatch(record -> record.state() instanceof TableState.NeedsLoad)) {
      for (TableMap.Route route : Router.dueRoutes(sink, this, source, commit)) {
        if (!states.has(route.target())) {
          Cause cause = sink.exists(route.target()) ? Cause.NOT_IN_TRAIL : Cause.MISSING;
          markRowsMissing(source.oid(), route, commit, cause);
        }
      }
    }
  }

  @Override
  public void admitDdl(DdlCommand command, Lsn commit) {
    TableName loading = target.keepsRows() ? DdlGate.obstacle(command, commit, states, map) : null;
    if (loading != null) {
      String reason =
          "The load of " + loading + ", before which " + command.summary() + " cannot be applied.";
      waiting = new Waiting(command, new Hold(commit, reason));
      throw new Postponed();
    }
    if (command.changes().stream()
        .anyMatch(change -> states.whyCovered(change, commit, map) == null)) {
      renames.admit(command, commit, map::guarded);
    }
  }

  @Override
  public void addSource(TableDefinition source, TableMap.Route route, String scope, Lsn commit) {
    renames.admit(source.oid(), source.lineage(), commit, map::guarded);
    RecordedSource seen = RecordedSource.of(source, route, map).withScope(scope);
    TableRecord record = states.get(route.target());
    Stream.concat(
            record.sources().stream(),
            unstored.getOrDefault(route.target(), List.of()).stream().map(Feeding::source))
        .filter(other -> other.oid() != 0 && other.oid() != source.oid() && target.keepsRows())
        .forEach(other -> route.requireNoClashWith(other.name()));
    if (record.state().streams() && !record.isFedBy(seen)) {
      unstored
          .computeIfAbsent(route.target(), unused -> new ArrayList<>())
          .add(new Feeding(seen, commit));
    }
  }

  @Override
  public void storeSources() {
    if (unstored.isEmpty()) {
      return;
    }
    requireOnlyFeeder();
    List<TableName> refiltered = new ArrayList<>();
    records.update(
        unstored.keySet(),
        stored -> {
          TableRecord record = stored.with(TableRecord.Contents.OURS);
          for (Feeding feeding : requireNonNull(unstored.get(record.target()))) {
            if (record.hasOtherRulesThan(List.of(feeding.source()))) {
              record = record.doubtedFrom(feeding.commit());
              refiltered.add(record.target());
            }
            record = record.fedBy(feeding.source());
          }
          return record;
        });
    unstored.clear();
    tellOfNewRules(refiltered);
  }

  private void requireOnlyFeeder() {
    Map<TableName, List<RecordedSource>> added = new HashMap<>();
    unstored.forEach(
        (table, feedings) -> {
          TableRecord record = states.get(table);
          for (Feeding feeding : feedings) {
            if (record.sourceLike(feeding.source()) == null
                || record.contents() != TableRecord.Contents.OURS) {
              added.computeIfAbsent(table, unused -> new ArrayList<>()).add(feeding.source());
            }
          }
        });
    if (!added.isEmpty()) {
      records.requireOnlyFeeder(added);
    }
  }

  private void tellOfNewRules(List<TableName> tables) {
    if (!tables.isEmpty() && target.keepsRows()) {
      notices.tell(
          Code.TABLE_UNPROVEN,
          Advice.aboutNewRules(tables.stream().distinct().toList(), group.name()));
    }
  }

  @Override
  public void markRowsMissing(int sourceOid, TableMap.Route route, Lsn commit, Cause cause) {
    boolean isHistory =
        target.keepsRows()
            && route.rule().toggles().writesHistory()
            && cause != Cause.MISSING
            && states.get(route.target()).contents() == TableRecord.Contents.OURS;
    // No load can complete a history, and holding its changes back would only lose more.
    TableEvent event =
        isHistory ? new TableEvent.Doubted(commit) : new TableEvent.RowsMissing(commit, cause);
    RecordedSource source = RecordedSource.of(sourceOid, route);
    records.update(
        List.of(route.target()),
        record -> record.knowing(source).after(event).withUnloggedRows(false));
    TableRecord record = states.get(route.target());
    if (isHistory) {
      notices.tell(
          Code.LEFT_OUT,
          "%s has rows that are not in the trail, so the history in %s lacks them."
              .formatted(route.source(), route.target()));
    } else if (record.state().needsLoadFor(cause)
        && cause != Cause.REWRITTEN
        && cause != Cause.GAP) {
      tellOfNeed(requireNonNull(target.adviceOn(record)));
    }
  }

  void tellOfNeed(String advice) {
    notices.tell(Code.TABLE_NEEDS_LOAD, advice);
  }

  @Override
  public void tell(String text) {
    notices.tell(Code.TABLE_MAPPED, text);
  }

  /** Publishes the states to INFO and to the "reloads" thread. */
  @Override
  public void committed() {
    if (versionShown == states.version()) {
      return;
    }
    versionShown = states.version();
    IdentityHashMap<TableRecord, Boolean> before = areMapped;
    areMapped = new IdentityHashMap<>();
    TableSummary summary =
        TableSummary.of(
            states,
            record ->
                areMapped.computeIfAbsent(
                    record,
                    unused ->
                        before.containsKey(record) ? before.get(record) : record.isMappedBy(map)),
            target::adviceOn);
    if (!summary.equals(shown)) {
      shown = summary;
      summary.write(home, group.name());
    }
    progress.warnings(List.of());
    progress.awaitsReload(!states.awaitingReload(map).isEmpty());
    progress.hasLoadingTables(target.keepsRows() && summary.loading() > 0);
  }
}
