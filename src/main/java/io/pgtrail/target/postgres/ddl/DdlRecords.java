package io.pgtrail.target.postgres.ddl;

import static java.util.Objects.requireNonNull;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.TableMap.Route;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/** What a DDL command does to the records of the target's tables. {@link DdlPlan} collects it. */
final class DdlRecords {
  private record Moved(int oid, Route from, Route to) {}

  private record Feeding(TableName target, RecordedSource source) {}

  private record SchemaMoved(DdlCommand.Change source, DdlCommand.Change target) {}

  private final List<Feeding> dropped = new ArrayList<>();
  private final List<Feeding> left = new ArrayList<>();
  private final List<Feeding> missing = new ArrayList<>();
  private final List<Moved> renamed = new ArrayList<>();
  private final List<SchemaMoved> schemas = new ArrayList<>();
  private final List<TableName> doubted = new ArrayList<>();

  /** The target table is gone with its source. */
  void drop(long oid, Route route) {
    dropped.add(new Feeding(route.target(), RecordedSource.of((int) oid, route)));
  }

  /** The source table feeds its target no more, and its rows stay there. */
  void leave(long oid, Route route) {
    left.add(new Feeding(route.target(), RecordedSource.of((int) oid, route)));
    doubt(route.target());
  }

  /** The target has no table for the source's. */
  void miss(long oid, Route route) {
    missing.add(new Feeding(route.target(), RecordedSource.of((int) oid, route)));
  }

  void doubt(TableName target) {
    doubted.add(target);
  }

  void rename(long oid, Route from, Route to) {
    renamed.add(new Moved((int) oid, from, to));
  }

  void renameSchema(DdlCommand.Change source, DdlCommand.Change target) {
    schemas.add(new SchemaMoved(source, target));
  }

  void store(StateTable records, TableMap map, Lsn commit) throws SQLException {
    TableStates states = records.states();
    records.apply(doubted.stream().filter(states::has).toList(), new TableEvent.Doubted(commit));
    for (Feeding each : left) {
      if (states.has(each.target())) {
        records.update(each.target(), record -> record.without(each.source()));
      }
    }
    vacate(records, dropped.stream().map(Feeding::target).toList());
    for (Moved each : renamed) {
      RecordedSource old = RecordedSource.of(each.oid(), each.from());
      UnaryOperator<RecordedSource> rename =
          source -> source.isSameTable(old) ? source.named(each.to().source()) : source;
      move(records, map, commit, each.from().target(), each.to().target(), rename);
    }
    for (Feeding each : missing) {
      TableEvent event = new TableEvent.RowsMissing(commit, TableState.Cause.MISSING);
      records.update(each.target(), record -> record.knowing(each.source()).after(event));
    }
    for (SchemaMoved each : schemas) {
      for (TableRecord record : states.all()) {
        TableName to = inSchema(record.target(), each.target());
        UnaryOperator<RecordedSource> rename =
            source -> source.named(inSchema(source.name(), each.source()));
        move(records, map, commit, record.target(), to, rename);
      }
    }
  }

  private static TableName inSchema(TableName table, DdlCommand.Change schema) {
    boolean moves = table.schema().equals(requireNonNull(schema.before()).name().name());
    return moves ? new TableName(schema.object().name().name(), table.name()) : table;
  }

  /**
   * Removes records, except those that a load owns: it fills whichever table has that name at its
   * snapshot.
   */
  private static void vacate(StateTable records, List<TableName> names) throws SQLException {
    records.remove(
        names.stream().filter(name -> !records.states().stateOf(name).isOwnedByLoad()).toList());
  }

  private static void move(
      StateTable records,
      TableMap map,
      Lsn commit,
      TableName from,
      TableName to,
      UnaryOperator<RecordedSource> rename)
      throws SQLException {
    TableRecord old = records.states().get(from);
    List<RecordedSource> sources = old.sources().stream().map(rename).toList();
    if (from.equals(to)) {
      if (!sources.equals(old.sources())) {
        records.update(to, record -> record.withSources(sources));
      }
      return;
    }
    TableRecord moved = old.after(new TableEvent.Renamed(commit)).named(to).withSources(sources);
    List<RecordedSource> mappedNow =
        sources.stream().map(source -> source.withMap(map.digestOf(source.name(), to))).toList();
    TableRecord arriving =
        moved.hasOtherRulesThan(mappedNow)
            ? moved.after(new TableEvent.Doubted(commit)).withSources(mappedNow)
            : moved;
    vacate(records, List.of(from));
    records.update(
        to,
        record -> {
          boolean isForeign = record.contents() == TableRecord.Contents.FOREIGN;
          TableRecord kept = record.withUnvalidatedKeys(old.unvalidatedKeys());
          return !record.state().isOwnedByLoad()
              ? arriving
              : isForeign ? kept.with(old.contents()) : kept;
        });
  }
}
