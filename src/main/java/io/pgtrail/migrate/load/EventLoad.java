package io.pgtrail.migrate.load;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.extract.publication.CapturedTables;
import io.pgtrail.mapping.Selection;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.snapshot.Snapshot;
import io.pgtrail.migrate.snapshot.SnapshotReader;
import io.pgtrail.migrate.snapshot.SourceRows;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.replicat.Applier;
import io.pgtrail.replicat.ApplyRequest;
import io.pgtrail.replicat.Replicat;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.schema.CapturedTable;
import io.pgtrail.target.state.Baseline;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableRecord.Contents;
import io.pgtrail.target.state.TableStates;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Sends a source's rows to a target that is no database, while its Replicat waits. Consumers get
 * what they have not yet had of the commits before a snapshot, then its rows, then the commits
 * after it. The first load of a new Replicat leaves the first out.
 *
 * <p>The rows go in many transactions, under the state LOADING. A crash leaves that, and the next
 * load sends all of that table again.
 */
public final class EventLoad {
  /** The source, and the Extract and pumps through which its rows come to the Replicat. */
  public record Source(
      Endpoint endpoint, SourceId id, List<Selection> hops, PipelineSpec.Capture capture) {}

  /** A source table, and the names under which its rows are sent. */
  private record Table(SourceRows rows, List<TableMap.Route> routes) {
    Stream<TableName> targets() {
      return routes.stream().map(TableMap.Route::target);
    }

    boolean matches(TablePattern pattern) {
      return pattern.matchesAny(rows.definition().lineage());
    }

    /** Returns the table's records, with those under names that it no longer has. */
    Stream<TableRecord> records(TableStates states) {
      return Stream.concat(targets().map(states::get), states.fedBy(rows.definition().oid()));
    }

    boolean isUnfinished(TableStates states) {
      return records(states).anyMatch(record -> LoadPlanner.wasOrdered(record.state()));
    }
  }

  private final Replicat replicat;
  private final Group group;
  private final Notices notices;
  private final Source source;
  private final LoadOrder order;
  private final TaskLog task;
  private final TaskProgress progress;
  private final DiscardFile discards;
  private final Map<TableName, TableRecord> claimed = new LinkedHashMap<>();

  public EventLoad(
      Replicat replicat, Source source, LoadOrder order, TaskLog task, TaskProgress progress) {
    this.replicat = replicat;
    this.group = replicat.group();
    this.notices = replicat.notices();
    this.source = source;
    this.order = order;
    this.task = task;
    this.progress = progress;
    this.discards = replicat.discards();
  }

  /** The caller holds the group's task lock. */
  public List<Load.Loaded> run() throws IOException {
    try (discards;
        Connection connection = Connections.open(source.endpoint(), "load " + group.name());
        ExclusiveLock lock = replicat.lock().takeOver()) {
      return load(connection);
    } catch (SQLException e) {
      throw SqlFaults.of(e, source.endpoint(), "read the source's tables");
    }
  }

  private List<Load.Loaded> load(Connection connection) throws SQLException, IOException {
    progress.begin("Looking at the tables", 0);
    CapturedTables.Found captured = source.capture().read(connection);
    captured.missed().forEach(missed -> notices.tell(Code.LEFT_OUT, missed.fault().text()));
    List<Table> tables = new ArrayList<>();
    boolean isFirst;
    try (Applier applier = replicat.open(source.id(), discards)) {
      List<Table> chosen = choose(captured, applier);
      List<TableName> targets = chosen.stream().flatMap(Table::targets).distinct().toList();
      task.expect(targets);
      for (Table table : chosen) {
        tables.add(new Table(table.rows().readable(connection, source.endpoint()), table.routes()));
      }
      isFirst = applier.lsn().equals(Lsn.ZERO) && applier.records().states().isEmpty();
      if (!isFirst) {
        requireMovingTrail(connection);
      }
      claim(tables, applier);
      task.settle(targets);
    }
    progress.begin("Taking a snapshot", 0);
    try (Snapshot snapshot =
        Snapshot.atKnownLsn(source.endpoint(), "load " + group.name(), notices)) {
      if (!isFirst) {
        progress.begin("Sending the changes before the snapshot", 0);
        replicat.run(new ApplyRequest(snapshot.lsn(), Set.of()));
      }
      CapturedTables.Found now = source.capture().read(connection);
      try (Applier applier = replicat.open(source.id(), discards)) {
        // A table that has come since the survey gets its rows from the stream alone.
        if (isFirst && now.tables().equals(captured.tables())) {
          applier.records().setBaseline(new Baseline(snapshot.lsn(), order.tables()));
        }
        claimed.replaceAll(
            (target, record) -> record.after(new TableEvent.SnapshotTaken(snapshot.lsn())));
        applier.records().put(claimed.values());
        applier.commit(null);
      }
      connection.setAutoCommit(false);
      return send(new SnapshotReader(snapshot, connection), tables, now);
    }
  }

  /**
   * Chooses the matching tables, or else those of an unfinished load, or else all. It adds each
   * table that shares a target name with those, since that name gets all its rows anew.
   */
  private List<Table> choose(CapturedTables.Found captured, Applier applier) throws IOException {
    TableStates states = applier.records().states();
    List<Table> all = new ArrayList<>();
    for (CapturedTable table : captured.tables()) {
      SourceRows rows = SourceRows.of(table, source.hops());
      if (rows != null) {
        List<TableMap.Route> routes = new ArrayList<>(applier.routes(rows.definition()));
        routes.removeIf(route -> !route.rule().toggles().takes(RowChange.Kind.INSERT));
        all.add(new Table(rows, routes));
      }
    }
    all.removeIf(table -> table.routes().isEmpty());
    TablePattern pattern = order.tables();
    List<Table> unfinished = all.stream().filter(table -> table.isUnfinished(states)).toList();
    List<Table> chosen =
        pattern != null
            ? all.stream().filter(table -> table.matches(pattern)).toList()
            : unfinished.isEmpty() ? all : unfinished;
    for (int known = 0; known < chosen.size(); ) {
      known = chosen.size();
      Set<TableName> targets = chosen.stream().flatMap(Table::targets).collect(toSet());
      chosen = all.stream().filter(table -> table.targets().anyMatch(targets::contains)).toList();
    }
    if (chosen.isEmpty()) {
      String which = pattern == null ? "" : "that matches " + pattern + " ";
      throw new Fault(
          Code.TABLE_UNKNOWN,
          "No table " + which + "is both captured and mapped for " + group.title() + ".",
          "Check TABLE and MAP.");
    }
    return chosen;
  }

  private void claim(List<Table> tables, Applier applier) throws IOException {
    TableStates states = applier.records().states();
    for (Table table : tables) {
      for (TableMap.Route route : table.routes()) {
        TableRecord record = claimed.getOrDefault(route.target(), states.get(route.target()));
        boolean replaces =
            LoadPlanner.emptiesTopic(order.existing(), table.records(states).toList());
        claimed.put(
            route.target(),
            record
                .after(new TableEvent.Claimed())
                .knowing(RecordedSource.of(table.rows().definition().oid(), route))
                .with(replaces ? Contents.TO_BE_REPLACED : record.contents()));
      }
    }
    List<TableRecord> changed = new ArrayList<>(claimed.values());
    tables.stream()
        .flatMap(table -> table.records(states))
        .filter(record -> !claimed.containsKey(record.target()))
        .forEach(record -> changed.add(declared(record)));
    applier.records().put(changed);
    applier.commit(null);
  }

  /** The record of a table that needs no load any more. */
  static TableRecord declared(TableRecord record) {
    return (record.state().isOwnedByLoad() ? record.after(new TableEvent.Abandoned()) : record)
        .after(new TableEvent.Declared());
  }

  private void requireMovingTrail(Connection connection) throws SQLException {
    if (group.start() != null) {
      throw new Fault(
          Code.NO_FEED,
          group.title() + " has yet to begin " + group.start().describe() + ".",
          "START it, and try again.");
    }
    if (!Sql.holds(
        connection,
        "SELECT true FROM pg_replication_slots WHERE NOT temporary AND active_pid IN ("
            + Sessions.OURS
            + ")")) {
      throw new Fault(
          Code.NO_FEED,
          "The changes before the snapshot have to be sent first, and no Extract reads %s."
              .formatted(source.endpoint()),
          "START it, and try again.");
    }
  }

  private List<Load.Loaded> send(
      SnapshotReader reader, List<Table> tables, CapturedTables.Found captured)
      throws SQLException, IOException {
    Snapshot snapshot = reader.snapshot();
    List<Load.Loaded> loaded = new ArrayList<>();
    Map<TableName, Integer> sourcesLeft = new HashMap<>();
    tables.stream()
        .flatMap(Table::targets)
        .forEach(target -> sourcesLeft.merge(target, 1, Integer::sum));
    progress.begin("Sending rows", tables.stream().mapToLong(table -> table.rows().pages()).sum());
    try (SnapshotBatches batches =
        new SnapshotBatches(replicat, discards, source.id(), snapshot.transaction())) {
      empty(tables, captured, batches);
      for (Table table : tables) {
        long before = insertsSent();
        reader.forEachSlice(
            table.rows(),
            slice -> {
              long first = batches.added();
              reader.read(table.rows(), slice, batches::add);
              progress.add(slice.pages(), batches.added() - first);
            });
        List<TableRecord> complete = new ArrayList<>();
        for (TableName target : table.targets().toList()) {
          if (sourcesLeft.merge(target, -1, Integer::sum) == 0) {
            complete.add(
                requireNonNull(claimed.get(target))
                    .after(new TableEvent.Copied(snapshot.lsn()))
                    .after(new TableEvent.Merged(snapshot.lsn())));
          }
        }
        batches.commit(complete);
        loaded.add(new Load.Loaded(table.rows().definition().name(), insertsSent() - before, null));
      }
    }
    return loaded;
  }

  /** Commits the truncates with the states that record them, so that a retry sends none again. */
  private void empty(List<Table> tables, CapturedTables.Found captured, SnapshotBatches batches)
      throws IOException {
    Predicate<TableName> isReplaced =
        target -> requireNonNull(claimed.get(target)).contents() == Contents.TO_BE_REPLACED;
    List<TableDefinition> emptied =
        tables.stream()
            .filter(table -> table.targets().anyMatch(isReplaced))
            .map(table -> table.rows().definition())
            .toList();
    if (!emptied.isEmpty()) {
      batches.add(new Event.Truncate(emptied, wholeAncestors(emptied, captured), false));
      claimed.replaceAll((target, record) -> record.with(Contents.OURS));
      batches.commit(List.copyOf(claimed.values()));
    }
  }

  /** The partitioned tables that have no captured partitions but these. */
  private static List<TableName> wholeAncestors(
      List<TableDefinition> tables, CapturedTables.Found captured) {
    Set<Integer> oids = tables.stream().map(TableDefinition::oid).collect(toSet());
    Set<TableName> whole = new HashSet<>();
    tables.forEach(table -> whole.addAll(table.ancestors()));
    captured.tables().stream()
        .map(CapturedTable::definition)
        .filter(table -> !oids.contains(table.oid()))
        .forEach(table -> table.ancestors().forEach(whole::remove));
    return List.copyOf(whole);
  }

  private long insertsSent() {
    return replicat.counters().totals().values().stream()
        .mapToLong(ChangeCounters.Counts::inserts)
        .sum();
  }
}
