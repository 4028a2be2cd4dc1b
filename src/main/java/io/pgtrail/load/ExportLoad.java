package io.pgtrail.load;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.change.Event;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.SourceId;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Gauge;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.Part;
import io.pgtrail.copy.Slice;
import io.pgtrail.copy.Snapshot;
import io.pgtrail.copy.SourceRows;
import io.pgtrail.delivery.Delivery;
import io.pgtrail.export.Export;
import io.pgtrail.export.ExportSink;
import io.pgtrail.export.Ledger;
import io.pgtrail.export.SnapshotBatches;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.mapping.Circumstances;
import io.pgtrail.mapping.Selection;
import io.pgtrail.params.ReplicatParameters;
import io.pgtrail.params.TablePattern;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.process.DiscardFile;
import io.pgtrail.process.GroupRun;
import io.pgtrail.process.Tally;
import io.pgtrail.schema.CapturedTable;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Sends a source's rows to a target that is no database, while its Replicat waits. Consumers get
 * what they have not yet had of the commits before a snapshot, then its rows, then the commits
 * after it. The first load of a new Replicat leaves the first out.
 *
 * <p>The rows go in many transactions, under the state LOADING. A crash leaves that, and the next
 * load sends all of that table again.
 */
public final class ExportLoad {

  /** The way by which rows come to the Replicat. */
  public record Source(
      Endpoint endpoint, SourceId id, List<Selection> hops, Link.Capture capture) {}

  private final GroupRun run;
  private final Export export;
  private final Source source;
  private final Gauge gauge;
  private final DiscardFile discards;

  private ExportLoad(
      GroupRun run,
      ReplicatParameters parameters,
      Source source,
      Gauge gauge,
      DiscardFile discards) {
    this.run = run;
    this.export = new Export(run, parameters);
    this.source = source;
    this.gauge = gauge;
    this.discards = discards;
  }

  public static List<Load.Loaded> run(
      GroupRun run, ReplicatParameters parameters, Source source, LoadOrder order, Gauge gauge)
      throws IOException {
    try (DiscardFile discards =
            new DiscardFile(run.home(), run.group(), parameters.common().discards());
        Connection connection = Connections.open(source.endpoint(), "load " + run.group().name())) {
      return new ExportLoad(run, parameters, source, gauge, discards)
          .load(connection, order, parameters.batchChanges());
    } catch (SQLException e) {
      throw SqlFaults.of(e, source.endpoint(), "read the source's tables");
    }
  }

  private List<Load.Loaded> load(Connection connection, LoadOrder order, int batchChanges)
      throws SQLException, IOException {
    gauge.begin("Looking at the tables", 0);
    List<SourceRows> tables;
    boolean catchesUp;
    try (ExportSink sink = export.takeOver(discards, null)) {
      sink.resume(source.id());
      tables = choose(connection, sink, order);
      Set<Integer> oids = tables.stream().map(rows -> rows.definition().oid()).collect(toSet());
      catchesUp =
          sink.ledger().hasDelivered()
              || sink.ledger().tables().stream().anyMatch(table -> oids.contains(table.oid()));
      if (catchesUp) {
        requireMovingTrail(connection);
      }
      sink.commit(tables.stream().map(rows -> begun(rows, sink.ledger(), order)).toList());
    }
    gauge.begin("Taking a snapshot", 0);
    try (Snapshot snapshot =
        Snapshot.atKnownLsn(source.endpoint(), "load " + run.group().name(), run.notices())) {
      if (catchesUp) {
        gauge.begin("Sending the changes before the snapshot", 0);
        Delivery.run(
            run,
            () -> export.takeOver(discards, snapshot.lsn()),
            discards,
            batchChanges,
            Instant.MAX);
      }
      connection.setAutoCommit(false);
      return send(connection, snapshot, tables);
    }
  }

  /** Without a pattern, an unfinished load is only finished. */
  private List<SourceRows> choose(Connection connection, ExportSink sink, LoadOrder order)
      throws SQLException, IOException {
    Set<Integer> unfinished =
        sink.ledger().tables().stream()
            .filter(
                table ->
                    table.state() == Ledger.State.LOADING
                        || table.state() == Ledger.State.REPLACING)
            .map(Ledger.Table::oid)
            .collect(toSet());
    Link.Captured captured = source.capture().read(connection);
    captured.missed().forEach(missed -> run.notices().tell(Code.LEFT_OUT, missed.text()));
    TablePattern pattern = order.tables();
    boolean resumes =
        captured.tables().stream().anyMatch(table -> unfinished.contains(table.definition().oid()));
    List<SourceRows> tables = new ArrayList<>();
    for (CapturedTable table : captured.tables()) {
      SourceRows rows = SourceRows.of(table, source.hops());
      if (rows != null
          && sink.takesRowsOf(rows.definition())
          && (pattern != null
              ? rows.definition().lineage().stream().anyMatch(pattern::matches)
              : !resumes || unfinished.contains(rows.definition().oid()))) {
        tables.add(rows.readable(connection, source.endpoint()));
      }
    }
    if (tables.isEmpty()) {
      throw new Fault(
          Code.TABLE_UNKNOWN,
          "No table "
              + (pattern == null ? "" : "that matches " + pattern + " ")
              + "is both captured and mapped for "
              + run.group().title()
              + ".",
          "Check TABLE and MAP.");
    }
    return tables;
  }

  private void requireMovingTrail(Connection connection) throws SQLException {
    if (run.group().start() != null) {
      throw new Fault(
          Code.NO_FEED,
          run.group().title() + " has yet to begin " + run.group().start().describe() + ".",
          "START it, and try again.");
    }
    if (!Sql.holds(
        connection,
        "SELECT true FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'pgtrail extract %'")) {
      throw new Fault(
          Code.NO_FEED,
          "The changes before the snapshot have to be sent first, and no Extract reads "
              + source.endpoint()
              + ".",
          "START it, and try again.");
    }
  }

  private static Ledger.Table entry(SourceRows rows, Ledger.State state, Lsn snapshot) {
    return new Ledger.Table(rows.definition().oid(), rows.definition().name(), state, snapshot);
  }

  /** An earlier load's snapshot still holds back the changes that it had. */
  private static Ledger.Table begun(SourceRows rows, Ledger ledger, LoadOrder order) {
    Ledger.Table earlier = ledger.find(rows.definition().oid());
    boolean replaces =
        order.existing() == LoadOrder.Existing.REPLACE
            || (earlier != null && earlier.state() == Ledger.State.REPLACING);
    return entry(
        rows,
        replaces ? Ledger.State.REPLACING : Ledger.State.LOADING,
        earlier == null ? Lsn.ZERO : earlier.snapshot());
  }

  private List<Load.Loaded> send(Connection connection, Snapshot snapshot, List<SourceRows> tables)
      throws SQLException, IOException {
    List<Load.Loaded> loaded = new ArrayList<>();
    gauge.begin(
        "Sending rows",
        tables.stream().flatMap(rows -> rows.parts().stream()).mapToLong(Part::pages).sum());
    try (SnapshotBatches batches =
        new SnapshotBatches(
            export, discards, source.id(), snapshot.transaction(), run.progress().tally())) {
      Set<Integer> replacing =
          batches.ledger().tables().stream()
              .filter(table -> table.state() == Ledger.State.REPLACING)
              .map(Ledger.Table::oid)
              .collect(toSet());
      List<SourceRows> replaced =
          tables.stream().filter(rows -> replacing.contains(rows.definition().oid())).toList();
      if (!replaced.isEmpty()) {
        List<TableDefinition> emptied = replaced.stream().map(SourceRows::definition).toList();
        batches.add(new Event.Truncate(emptied, wholeAncestors(connection, emptied), false));
        batches.commit(
            replaced.stream().map(rows -> entry(rows, Ledger.State.LOADING, Lsn.ZERO)).toList());
      }
      for (SourceRows rows : tables) {
        long before = insertsSent();
        for (Slice slice :
            rows.parts().stream().flatMap(part -> Slice.of(part, 4).stream()).toList()) {
          long first = batches.added();
          snapshot.enter(connection);
          rows.read(connection, slice, new Circumstances(snapshot.transaction()), batches::add);
          gauge.add(slice.pages(), batches.added() - first);
        }
        rows.requireSameParts(connection);
        batches.commit(List.of(entry(rows, Ledger.State.LOADED, snapshot.lsn())));
        loaded.add(new Load.Loaded(rows.definition().name(), insertsSent() - before, null));
      }
    }
    return loaded;
  }

  /** The partitioned tables that have no captured partitions but these. */
  private List<TableName> wholeAncestors(Connection connection, List<TableDefinition> tables)
      throws SQLException, IOException {
    Set<Integer> oids = tables.stream().map(TableDefinition::oid).collect(toSet());
    Set<TableName> whole =
        tables.stream()
            .flatMap(table -> table.ancestors().stream())
            .collect(Collectors.toCollection(HashSet::new));
    source.capture().read(connection).tables().stream()
        .map(CapturedTable::definition)
        .filter(table -> !oids.contains(table.oid()))
        .forEach(table -> table.ancestors().forEach(whole::remove));
    return List.copyOf(whole);
  }

  private long insertsSent() {
    return run.progress().tally().totals().values().stream().mapToLong(Tally.Counts::inserts).sum();
  }
}
