package io.pgtrail.target.postgres;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import io.pgtrail.mapping.RenameGuard;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Outage;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.Sink;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.Advice;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.target.state.TableSummary;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The tables that a Replicat applies to, by their records. It adds each source table to the record
 * of its target in the transaction that brings the first row, so no row is ever there without that.
 */
public final class StreamingTables implements ServedTables {
  private record Feeding(RecordedSource source, Lsn commit) {}

  private final ApplySession session;
  private final Control control;
  private final StateTable records;
  private final TableStates states;
  private final StateTable files;
  private final TableMap map;
  private final Planner planner;
  private final RenameGuard renames;
  private final GroupRun run;
  private final PostgresSink.@Nullable Errand errand;
  private final Set<Integer> givenUp = new HashSet<>();
  private final List<TableDefinition> toGiveUp = new ArrayList<>();
  private final Map<TableName, List<Feeding>> unstored = new LinkedHashMap<>();
  private final Set<String> told = new HashSet<>();
  private long versionShown = -1;
  private boolean readsFiles;

  StreamingTables(
      ApplySession session,
      Control control,
      TableMap map,
      Planner planner,
      GroupRun run,
      PostgresSink.@Nullable Errand errand)
      throws IOException {
    this.session = session;
    this.control = control;
    this.records = control.records();
    this.states = records.states();
    this.files = records.ofFiles();
    this.map = map;
    this.planner = planner;
    this.renames = new RenameGuard(run.home(), run.group().name());
    this.run = run;
    this.errand = errand;
  }

  /** At the start of a session: notes what has happened to the tables while there was none. */
  void resume(Lsn checkpoint) throws SQLException {
    reload(checkpoint);
    Map<TableName, TableRecord> remapped =
        states.remappedBy(map).stream().collect(toMap(TableRecord::target, record -> record));
    records.update(
        remapped.keySet(),
        record ->
            record
                .after(doubtAt(checkpoint, record))
                .withSources(requireNonNull(remapped.get(record.target())).sources()));
    tellOfNewRules(
        remapped.keySet().stream().filter(target -> states.get(target).isMappedBy(map)).toList());
    List<TableName> unlogged =
        states.all().stream()
            .filter(record -> record.hadUnloggedRows() && record.state().streams())
            .map(TableRecord::target)
            .toList();
    for (TableDescription table : new Catalog(session.connection()).tables(unlogged).values()) {
      if (!session.hasRows(table)) {
        miss(
            table.name(),
            checkpoint.max(states.stateOf(table.name()).from()),
            TableState.Cause.EMPTIED);
      }
    }
  }

  private static TableEvent doubtAt(Lsn checkpoint, TableRecord record) {
    return new TableEvent.Doubted(checkpoint.max(record.state().from()));
  }

  /** Under the checkpoint's lock. */
  void reload(Lsn checkpoint) throws SQLException {
    unstored.clear();
    records.reload();
    for (TableRecord record : states.all()) {
      if (record.state() instanceof TableState.Retired retired
          && retired.successor() != null
          && record.isMappedBy(map)) {
        throw new Fault(
            Code.SECOND_FEEDER,
            retired.successor()
                + " has taken "
                + record.target()
                + " over from "
                + run.group().title()
                + ", which would bring its rows a second time.",
            "DELETE "
                + run.group().title()
                + "; or leave the table out with MAPEXCLUDE, and start it again.");
      }
    }
    for (TableRecord loaded : files.reload().all()) {
      TableRecord own = states.get(loaded.target());
      TableEvent event = new TableEvent.LoadedFromFiles(loaded.state().from(), checkpoint);
      if (!run.group().task()
          && loaded.state().streams()
          && loaded.isMappedBy(map)
          && !own.after(event).equals(own)) {
        records.apply(List.of(loaded.target()), event);
      }
    }
    for (TableDefinition table : toGiveUp) {
      for (TableMap.Route route : planner.routes(table, unused -> false)) {
        miss(
            route.target(),
            checkpoint.max(states.stateOf(route.target()).from()),
            TableState.Cause.NOT_IN_TRAIL);
      }
    }
  }

  /**
   * Whether a table that the target lacks comes to need a load, instead of stopping the session.
   */
  public boolean passesOverMissing() {
    return errand != null;
  }

  /**
   * For an event that has failed: whether the next batch passes its table over, and may therefore
   * work.
   */
  boolean givesUpOn(Event event) {
    List<TableDefinition> tables =
        !(event instanceof Event.Ddl ddl)
            ? event.tables()
            : DdlCommand.of(ddl).changes().stream()
                .filter(change -> change.relation() != 0)
                .map(
                    change ->
                        TableDefinition.named(
                            (int) change.relation(),
                            requireNonNullElse(change.before(), change.object()).lineage()))
                .toList();
    return toGiveUp.addAll(
        tables.stream()
            .filter(
                table ->
                    errand != null
                        && errand.expendable().contains(table.oid())
                        && givenUp.add(table.oid()))
            .toList());
  }

  /** The rows are those of a load, which no state holds back. */
  void readFiles() {
    readsFiles = true;
  }

  StateTable files() {
    return files;
  }

  @Override
  public @Nullable Lsn appliesFrom(TableDefinition source, TableName target) {
    if (readsFiles) {
      return Lsn.ZERO;
    }
    if (states.isCutOver() || !states.stateOf(target).streams()) {
      return null;
    }
    Lsn from = states.positionOf(source, target);
    if (files.states().stateOf(target) instanceof TableState.Loading loading
        && from.isBefore(requireNonNullElse(loading.snapshot(), from))) {
      throw new Outage(
          Code.WAITING,
          target + " is being loaded from files, and its changes wait for that to finish.",
          "It goes on by itself.",
          null);
    }
    return from;
  }

  /** The routes that a change of this commit would take. */
  List<TableMap.Route> dueRoutes(TableDefinition source, Lsn commit) throws SQLException {
    return planner.routes(source, unused -> false).stream()
        .filter(
            route -> {
              Lsn from = appliesFrom(source, route.target());
              return from != null && !commit.isBefore(from);
            })
        .toList();
  }

  @Override
  public void meet(TableDefinition source, Lsn commit) throws SQLException {
    // A table that was renamed without its DDL takes its need of a load along.
    boolean lacksRows =
        states
            .underAnotherName(source)
            .anyMatch(record -> record.state() instanceof TableState.NeedsLoad);
    if (lacksRows || passesOverMissing()) {
      for (TableMap.Route route : dueRoutes(source, commit)) {
        if (new Catalog(session.connection()).existing(List.of(route.target())).isEmpty()) {
          miss(source.oid(), route, commit, TableState.Cause.MISSING);
        } else if (lacksRows && !states.has(route.target())) {
          miss(source.oid(), route, commit, TableState.Cause.NOT_IN_TRAIL);
        }
      }
    }
  }

  /** Fails if the command takes a table out from under the clauses of its MAP. */
  public void guard(DdlCommand command, Lsn commit) {
    renames.admit(command, commit, map::guarded);
  }

  @Override
  public void feed(TableDefinition source, Planner.Planned planned, Lsn commit) {
    renames.admit(source.oid(), source.lineage(), commit, map::guarded);
    TableName target = planned.route().target();
    if (planned.plan().target().unlogged() && told.add("unlogged " + target)) {
      run.notices().tell(Code.TARGET_UNLOGGED, TargetCheck.unlogged(target).text());
    }
    RecordedSource seen = RecordedSource.of(source, planned.route(), map);
    if (!readsFiles && !states.get(target).isFedBy(seen)) {
      unstored.computeIfAbsent(target, unused -> new ArrayList<>()).add(new Feeding(seen, commit));
    }
  }

  @Override
  public void learnScope(TableDefinition source, TableMap.Route route, RowScope scope) {
    RecordedSource seen = RecordedSource.of(source, route, map).withScope(scope.text());
    RecordedSource known = states.get(route.target()).sourceLike(seen);
    if (!readsFiles && (known == null || !known.scope().equals(seen.scope()))) {
      unstored
          .computeIfAbsent(route.target(), unused -> new ArrayList<>())
          .add(new Feeding(seen, Lsn.ZERO));
    }
  }

  @Override
  public void store() throws SQLException {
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
              record = record.after(doubtAt(feeding.commit(), record));
              refiltered.add(record.target());
            }
            record = record.fedBy(feeding.source());
          }
          return record;
        });
    unstored.clear();
    tellOfNewRules(refiltered);
  }

  private void requireOnlyFeeder() throws SQLException {
    Map<TableName, List<RecordedSource>> added = new HashMap<>();
    unstored.forEach(
        (target, feedings) ->
            feedings.stream()
                .map(Feeding::source)
                .filter(
                    source ->
                        states.get(target).sourceLike(source) == null
                            || states.get(target).contents() != TableRecord.Contents.OURS)
                .forEach(
                    source ->
                        added.computeIfAbsent(target, unused -> new ArrayList<>()).add(source)));
    if (!added.isEmpty()) {
      control.lockFeeders(added).requireNoDuplicate(added);
    }
  }

  private void tellOfNewRules(List<TableName> tables) {
    if (!tables.isEmpty()) {
      run.notices()
          .tell(
              Code.TABLE_UNPROVEN,
              Advice.aboutNewRules(tables.stream().distinct().toList(), run.group().name()));
    }
  }

  /** The route's target lacks rows that the stream will not bring. */
  public void miss(int sourceOid, TableMap.Route route, Lsn commit, TableState.Cause cause)
      throws SQLException {
    TableRecord record =
        records.update(
            route.target(), stored -> stored.knowing(RecordedSource.of(sourceOid, route)));
    if (route.rule().toggles().writesHistory()
        && record.contents() == TableRecord.Contents.OURS
        && cause != TableState.Cause.MISSING) {
      // No load can complete a history, and holding its changes back would only lose more.
      records.apply(List.of(route.target()), new TableEvent.Doubted(commit));
      run.notices()
          .tell(
              Code.LEFT_OUT,
              route.source()
                  + " has rows that are not in the trail, so the history in "
                  + route.target()
                  + " lacks them.");
    } else {
      miss(route.target(), commit, cause);
    }
  }

  private void miss(TableName target, Lsn commit, TableState.Cause cause) throws SQLException {
    TableRecord record =
        records.update(
            target,
            stored ->
                stored.after(new TableEvent.RowsMissing(commit, cause)).withUnloggedRows(false));
    if (record.state().needsLoadFor(cause)
        && cause != TableState.Cause.REWRITTEN
        && errand == null) {
      run.notices()
          .tell(Code.TABLE_NEEDS_LOAD, requireNonNull(Advice.about(record, run.group().name())));
    }
  }

  /** See {@link Sink#doubt}. A table without a record is UNPROVEN already. */
  public void doubt(@Nullable TableDefinition source, Lsn commit) throws SQLException {
    List<TableName> targets =
        source == null
            ? states.where(TableState::streams)
            : map.routes(source).stream()
                .flatMap(List::stream)
                .map(TableMap.Route::target)
                .filter(states::has)
                .toList();
    records.apply(targets, new TableEvent.Doubted(commit));
  }

  @Override
  public void tell(String text) {
    if (errand == null && told.add(text)) {
      run.notices().tell(Code.TABLE_MAPPED, text);
    }
  }

  /** After a commit: lets INFO and the process's own loads know how the tables stand. */
  void committed() {
    toGiveUp.clear();
    if (versionShown != states.version()) {
      versionShown = states.version();
      TableSummary.of(states, map, run.group().name()).write(run.home(), run.group().name());
      run.progress().warnings(List.of());
      run.progress().awaitsReload(!states.awaitingReload(map).isEmpty());
      run.progress().hasLoadingTables(!states.where(TableState::isOwnedByLoad).isEmpty());
    }
  }
}
