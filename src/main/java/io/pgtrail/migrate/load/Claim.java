package io.pgtrail.migrate.load;

import static java.util.Objects.requireNonNull;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.load.LoadPlanner.Step;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Listing;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.postgres.checkpoint.TargetFeeders;
import io.pgtrail.target.state.Advice;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * Takes the tables that a load is to fill from the Replicat. They are inspected and taken in one
 * transaction, so a table that was found empty is empty, and a refusal changes nothing. The caller
 * holds the checkpoint's lock, has read the states under it, and commits.
 */
record Claim(
    PipelineSpec spec,
    LoadOrder order,
    ApplySession session,
    Control control,
    LoadPlanner planner) {
  record Taken(TargetTable table, Step step) {
    static List<TargetTable> tables(List<Taken> taken) {
      return taken.stream().map(Taken::table).toList();
    }
  }

  List<Taken> take(List<TargetTable> selected) throws SQLException {
    Map<TableName, List<RecordedSource>> sources = new HashMap<>();
    selected.forEach(table -> sources.putAll(table.sources(spec.map())));
    List<Taken> planned = plan(selected, control.lockFeeders(sources));
    if (takeOver(planned)) {
      planned = plan(selected, control.records().feedersOf(sources.keySet()));
    }
    refuse(planned, sources);
    List<Taken> taken = new ArrayList<>();
    for (Taken each : planned) {
      if (each.step() == Step.LEAVE_HISTORY) {
        spec.tell(
            Code.LEFT_OUT,
            each.table().target()
                + " is a history that has rows, and is left as it is. Empty it to have it begin with the source's present rows.");
      } else if (each.step() != Step.SKIP) {
        taken.add(each);
      }
    }
    List<TargetTable> tables = Taken.tables(taken);
    Set<TableName> existing = new Catalog(session.connection()).existing(TargetTable.names(tables));
    Set<TableName> created = new HashSet<>();
    for (TargetTable table : tables) {
      if (order.creating() == TableRecord.Creating.ALL || !existing.contains(table.target())) {
        created.addAll(table.recordNames());
      }
    }
    UnaryOperator<TableRecord> claim =
        stored -> {
          TableRecord record = stored.after(new TableEvent.Claimed());
          for (RecordedSource source : requireNonNull(sources.get(record.target()))) {
            record = record.knowing(source);
          }
          return created.contains(record.target()) ? record.awaiting(order.creating()) : record;
        };
    control.records().update(TargetTable.recordNames(tables), claim);
    markReplaced(taken);
    return taken;
  }

  /** Plans claimed tables again, since DDL may have created, dropped or emptied them. */
  List<Taken> planAgain(List<TargetTable> tables) throws SQLException {
    List<Taken> planned =
        plan(tables, control.records().feedersOf(TargetTable.recordNames(tables)));
    refuse(planned, Map.of());
    markReplaced(planned);
    return planned;
  }

  private void markReplaced(List<Taken> taken) throws SQLException {
    List<TableName> copied = TargetTable.recordNames(with(Step.COPY, taken));
    control.records().update(copied, record -> record.with(TableRecord.Contents.TO_BE_REPLACED));
  }

  private List<Taken> plan(List<TargetTable> tables, TargetFeeders feeders) throws SQLException {
    Map<TableName, TableDescription> existing =
        new Catalog(session.connection()).tables(TargetTable.names(tables));
    List<Taken> planned = new ArrayList<>();
    for (TargetTable table : tables) {
      TableDescription found = existing.get(table.target());
      TableRecord record = table.recordIn(control.records().states());
      LoadPlanner.Facts facts =
          new LoadPlanner.Facts(
              record,
              found != null,
              found != null && session.hasRows(found),
              table.fidelity().shared(table.otherSourceIn(feeders, "") != null),
              !record.state().isOwnedByLoad() && !duplicates(table, feeders).isEmpty());
      planned.add(new Taken(table, planner.plan(facts)));
    }
    return planned;
  }

  private List<TargetFeeders.Group> duplicates(TargetTable table, TargetFeeders feeders) {
    return table.sources(spec.map()).entrySet().stream()
        .flatMap(own -> feeders.duplicates(own.getKey(), own.getValue()).stream())
        .toList();
  }

  private static List<TargetTable> with(Step step, List<Taken> planned) {
    return planned.stream().filter(each -> each.step() == step).map(Taken::table).toList();
  }

  private boolean takeOver(List<Taken> planned) throws SQLException {
    List<TargetTable> tables = with(Step.TAKE_OVER, planned);
    if (tables.isEmpty()) {
      return false;
    }
    TargetFeeders feeders = control.records().feedersOf(TargetTable.recordNames(tables));
    for (TargetFeeders.Group other :
        tables.stream().flatMap(table -> duplicates(table, feeders).stream()).toList()) {
      Lsn reached = control.takeOver(other);
      if (reached == null) {
        throw feeders.refusal(other);
      }
      control.records().apply(List.of(other.record().target()), new TableEvent.Adopted(reached));
      spec.tell(
          Code.LOAD_EVENT,
          "Taking %s over from REPLICAT %s, which stops if it is started again."
              .formatted(other.record().target(), other.name()));
    }
    return true;
  }

  private void refuse(List<Taken> planned, Map<TableName, List<RecordedSource>> sources)
      throws SQLException {
    if (control.records().states().isCutOver()) {
      throw new Fault(
          Code.UNSAFE,
          "Since a cutover the application writes to the target of %s, and a load would undo that. Nothing was changed."
              .formatted(spec.replicat().title()),
          "Load or repair in the other direction, with the Replicat of the link back.");
    }
    List<TargetTable> retired = with(Step.REFUSE_RETIRED, planned);
    if (!retired.isEmpty()) {
      String advice =
          Advice.about(retired.get(0).recordIn(control.records().states()), spec.replicat().name());
      throw new Fault(
          Code.TABLE_STATE,
          requireNonNull(advice),
          "Load it with that Replicat, or with a new one.");
    }
    if (!with(Step.REFUSE_SECOND_FEEDER, planned).isEmpty()) {
      control.records().feedersOf(sources.keySet()).requireNoDuplicate(sources);
    }
    List<TableName> filled = TargetTable.names(with(Step.REFUSE_ROWS, planned));
    if (!filled.isEmpty()) {
      throw new Fault(
          Code.TARGET_NOT_EMPTY,
          "These target tables have rows: " + Listing.of(filled) + ". Nothing was changed.",
          "LOAD %s, REPLACE replaces them, but keeps the rows that other sources feed. With TABLE, only some tables are loaded."
              .formatted(spec.replicat().title()));
    }
  }
}
