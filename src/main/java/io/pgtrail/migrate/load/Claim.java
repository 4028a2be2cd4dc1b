package io.pgtrail.migrate.load;

import static java.util.Objects.requireNonNull;

import io.pgtrail.migrate.PipelineSpec;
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
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.postgres.checkpoint.TargetFeeders;
import io.pgtrail.target.state.Advice;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Takes the tables that a load is to fill from the Replicat. They are looked at and taken in one
 * transaction under the checkpoint's lock, so a table that was found empty is empty, and a refusal
 * changes nothing.
 */
final class Claim {
  record Taken(TargetTable targetTable, LoadPlanner.Step step) {}

  private final PipelineSpec spec;
  private final LoadOrder order;
  private final ApplySession session;
  private final Control control;
  private final StateTable records;
  private final LoadPlanner planner;

  /** The caller holds the lock, has read the states under it, and commits. */
  Claim(
      PipelineSpec spec,
      LoadOrder order,
      ApplySession session,
      Control control,
      LoadPlanner planner) {
    this.spec = spec;
    this.order = order;
    this.session = session;
    this.control = control;
    this.records = control.records();
    this.planner = planner;
  }

  List<Taken> take(List<TargetTable> selected) throws SQLException {
    Map<TableName, List<RecordedSource>> sources = new HashMap<>();
    selected.forEach(targetTable -> sources.putAll(targetTable.sources(spec.map())));
    List<Taken> planned = plan(selected, control.lockFeeders(sources));
    if (takeOver(planned)) {
      planned = plan(selected, records.feedersOf(sources.keySet()));
    }
    refuse(planned, sources);
    List<Taken> taken = new ArrayList<>();
    for (Taken each : planned) {
      if (each.step() == LoadPlanner.Step.LEAVE_HISTORY) {
        spec.notices()
            .tell(
                Code.LEFT_OUT,
                each.targetTable().target()
                    + " is a history that has rows, and is left as it is. Empty it to have it begin with the source's present rows.");
      } else if (each.step() != LoadPlanner.Step.SKIP) {
        taken.add(each);
      }
    }
    Set<TableName> existing =
        new Catalog(session.connection())
            .existing(taken.stream().map(each -> each.targetTable().target()).toList());
    Set<TableName> created =
        Set.copyOf(
            TargetTable.recordNames(
                taken.stream()
                    .map(Taken::targetTable)
                    .filter(
                        targetTable ->
                            order.creating() == TableRecord.Creating.ALL
                                || !existing.contains(targetTable.target()))
                    .toList()));
    records.update(
        TargetTable.recordNames(taken.stream().map(Taken::targetTable).toList()),
        stored -> {
          TableRecord record = stored.after(new TableEvent.Claimed());
          for (RecordedSource source : requireNonNull(sources.get(record.target()))) {
            record = record.knowing(source);
          }
          return created.contains(record.target()) ? record.awaiting(order.creating()) : record;
        });
    markReplaced(taken);
    return taken;
  }

  /** Plans claimed tables again, since DDL may have created, dropped or emptied them. */
  List<Taken> planAgain(List<TargetTable> targetTables) throws SQLException {
    List<Taken> planned =
        plan(targetTables, records.feedersOf(TargetTable.recordNames(targetTables)));
    refuse(planned, Map.of());
    markReplaced(planned);
    return planned;
  }

  private void markReplaced(List<Taken> taken) throws SQLException {
    records.update(
        TargetTable.recordNames(
            taken.stream()
                .filter(each -> each.step() == LoadPlanner.Step.COPY)
                .map(Taken::targetTable)
                .toList()),
        record -> record.with(TableRecord.Contents.TO_BE_REPLACED));
  }

  private List<Taken> plan(List<TargetTable> targetTables, TargetFeeders feeders)
      throws SQLException {
    Map<TableName, TableDescription> tables =
        new Catalog(session.connection())
            .tables(targetTables.stream().map(TargetTable::target).toList());
    List<Taken> planned = new ArrayList<>();
    for (TargetTable targetTable : targetTables) {
      TableDescription table = tables.get(targetTable.target());
      TableRecord record = targetTable.recordIn(records.states());
      planned.add(
          new Taken(
              targetTable,
              planner.plan(
                  new LoadPlanner.Facts(
                      record,
                      table != null,
                      table != null && session.hasRows(table),
                      targetTable.fidelity().shared(targetTable.otherSourceIn(feeders, "") != null),
                      !record.state().isOwnedByLoad()
                          && !duplicates(targetTable, feeders).isEmpty()))));
    }
    return planned;
  }

  private List<TargetFeeders.Group> duplicates(TargetTable targetTable, TargetFeeders feeders) {
    return targetTable.sources(spec.map()).entrySet().stream()
        .flatMap(own -> feeders.duplicates(own.getKey(), own.getValue()).stream())
        .toList();
  }

  private static List<TargetTable> with(LoadPlanner.Step step, List<Taken> planned) {
    return planned.stream().filter(each -> each.step() == step).map(Taken::targetTable).toList();
  }

  private boolean takeOver(List<Taken> planned) throws SQLException {
    List<TargetTable> targetTables = with(LoadPlanner.Step.TAKE_OVER, planned);
    if (targetTables.isEmpty()) {
      return false;
    }
    TargetFeeders feeders = records.feedersOf(TargetTable.recordNames(targetTables));
    for (TargetFeeders.Group other :
        targetTables.stream()
            .flatMap(targetTable -> duplicates(targetTable, feeders).stream())
            .toList()) {
      Lsn reached = control.takeOver(other);
      if (reached == null) {
        throw feeders.refusal(other);
      }
      records.apply(List.of(other.record().target()), new TableEvent.Adopted(reached));
      spec.notices()
          .tell(
              Code.LOAD_EVENT,
              "Taking "
                  + other.record().target()
                  + " over from REPLICAT "
                  + other.name()
                  + ", which stops if it is started again.");
    }
    return true;
  }

  private void refuse(List<Taken> planned, Map<TableName, List<RecordedSource>> sources)
      throws SQLException {
    if (records.states().isCutOver()) {
      throw new Fault(
          Code.UNSAFE,
          "Since a cutover the application writes to the target of "
              + spec.replicat().title()
              + ", and a load would undo that. Nothing was changed.",
          "Load or repair in the other direction, with the Replicat of the link back.");
    }
    List<TargetTable> retired = with(LoadPlanner.Step.REFUSE_RETIRED, planned);
    if (!retired.isEmpty()) {
      TargetTable targetTable = retired.get(0);
      throw new Fault(
          Code.TABLE_STATE,
          requireNonNull(
              Advice.about(targetTable.recordIn(records.states()), spec.replicat().name())),
          "Load it with that Replicat, or with a new one.");
    }
    if (!with(LoadPlanner.Step.REFUSE_SECOND_FEEDER, planned).isEmpty()) {
      records.feedersOf(sources.keySet()).requireNoDuplicate(sources);
    }
    List<TableName> filled =
        with(LoadPlanner.Step.REFUSE_ROWS, planned).stream().map(TargetTable::target).toList();
    if (!filled.isEmpty()) {
      throw new Fault(
          Code.TARGET_NOT_EMPTY,
          "These target tables have rows: " + Listing.of(filled) + ". Nothing was changed.",
          "LOAD "
              + spec.replicat().title()
              + ", REPLACE replaces them, but keeps the rows that other sources feed. With TABLE, only some tables are loaded.");
    }
  }
}
