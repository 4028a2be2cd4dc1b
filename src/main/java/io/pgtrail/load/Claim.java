package io.pgtrail.load;

import static java.util.Objects.requireNonNull;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.apply.Control;
import io.pgtrail.apply.StateTable;
import io.pgtrail.apply.TargetFeeders;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.Unit;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Listing;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.state.Advice;
import io.pgtrail.state.RecordedSource;
import io.pgtrail.state.TableEvent;
import io.pgtrail.state.TableRecord;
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
  /** A table, and how it gets its rows. */
  record Taken(Unit unit, LoadPlanner.Step step) {}

  private final Link link;
  private final LoadOrder order;
  private final ApplySession session;
  private final Control control;
  private final StateTable records;
  private final LoadPlanner planner;

  /** The caller holds the lock, has read the states under it, and commits. */
  Claim(Link link, LoadOrder order, ApplySession session, Control control, LoadPlanner planner) {
    this.link = link;
    this.order = order;
    this.session = session;
    this.control = control;
    this.records = control.records();
    this.planner = planner;
  }

  List<Taken> take(List<Unit> selected) throws SQLException {
    Map<TableName, List<RecordedSource>> sources = new HashMap<>();
    selected.forEach(unit -> sources.putAll(unit.sources(link.map())));
    List<Taken> planned = plan(selected, control.lockFeeders(sources));
    if (takeOver(planned)) {
      planned = plan(selected, records.feedersOf(sources.keySet()));
    }
    refuse(planned, sources);
    List<Taken> taken = new ArrayList<>();
    for (Taken each : planned) {
      if (each.step() == LoadPlanner.Step.LEAVE_HISTORY) {
        link.notices()
            .tell(
                Code.LEFT_OUT,
                each.unit().target()
                    + " is a history that has rows, and is left as it is. Empty it to have it begin with the source's present rows.");
      } else if (each.step() != LoadPlanner.Step.SKIP) {
        taken.add(each);
      }
    }
    Set<TableName> existing =
        new Catalog(session.connection())
            .existing(taken.stream().map(each -> each.unit().target()).toList());
    Set<TableName> created =
        Set.copyOf(
            Unit.recordNames(
                taken.stream()
                    .map(Taken::unit)
                    .filter(
                        unit ->
                            order.creating() == TableRecord.Creating.ALL
                                || !existing.contains(unit.target()))
                    .toList()));
    records.update(
        Unit.recordNames(taken.stream().map(Taken::unit).toList()),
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

  /** For tables that are taken already, and that DDL may have made, dropped or emptied since. */
  List<Taken> planAgain(List<Unit> units) throws SQLException {
    List<Taken> planned = plan(units, records.feedersOf(Unit.recordNames(units)));
    refuse(planned, Map.of());
    markReplaced(planned);
    return planned;
  }

  private void markReplaced(List<Taken> taken) throws SQLException {
    records.update(
        Unit.recordNames(
            taken.stream()
                .filter(each -> each.step() == LoadPlanner.Step.COPY)
                .map(Taken::unit)
                .toList()),
        record -> record.with(TableRecord.Contents.TO_BE_REPLACED));
  }

  private List<Taken> plan(List<Unit> units, TargetFeeders feeders) throws SQLException {
    Map<TableName, TableDescription> tables =
        new Catalog(session.connection()).tables(units.stream().map(Unit::target).toList());
    List<Taken> planned = new ArrayList<>();
    for (Unit unit : units) {
      TableDescription table = tables.get(unit.target());
      TableRecord record = unit.recordIn(records.states());
      planned.add(
          new Taken(
              unit,
              planner.plan(
                  new LoadPlanner.Facts(
                      record,
                      table != null,
                      table != null && session.hasRows(table),
                      unit.fidelity().shared(unit.rivalIn(feeders, "") != null),
                      !record.state().isOwnedByLoad() && !duplicates(unit, feeders).isEmpty()))));
    }
    return planned;
  }

  private List<TargetFeeders.Group> duplicates(Unit unit, TargetFeeders feeders) {
    return unit.sources(link.map()).entrySet().stream()
        .flatMap(own -> feeders.duplicates(own.getKey(), own.getValue()).stream())
        .toList();
  }

  private static List<Unit> with(LoadPlanner.Step step, List<Taken> planned) {
    return planned.stream().filter(each -> each.step() == step).map(Taken::unit).toList();
  }

  /** Returns whether there was anything to take over. */
  private boolean takeOver(List<Taken> planned) throws SQLException {
    List<Unit> units = with(LoadPlanner.Step.TAKE_OVER, planned);
    if (units.isEmpty()) {
      return false;
    }
    TargetFeeders feeders = records.feedersOf(Unit.recordNames(units));
    for (TargetFeeders.Group other :
        units.stream().flatMap(unit -> duplicates(unit, feeders).stream()).toList()) {
      Lsn reached = control.takeOver(other);
      if (reached == null) {
        throw feeders.refusal(other);
      }
      records.apply(List.of(other.record().target()), new TableEvent.Adopted(reached));
      link.notices()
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
              + link.replicat().title()
              + ", and a load would undo that. Nothing was changed.",
          "Load or repair in the other direction, with the Replicat of the link back.");
    }
    List<Unit> retired = with(LoadPlanner.Step.REFUSE_RETIRED, planned);
    if (!retired.isEmpty()) {
      Unit unit = retired.get(0);
      throw new Fault(
          Code.TABLE_STATE,
          requireNonNull(Advice.about(unit.recordIn(records.states()), link.replicat().name())),
          "Load it with that Replicat, or with a new one.");
    }
    if (!with(LoadPlanner.Step.REFUSE_SECOND_FEEDER, planned).isEmpty()) {
      records.feedersOf(sources.keySet()).requireNoDuplicate(sources);
    }
    List<TableName> filled =
        with(LoadPlanner.Step.REFUSE_ROWS, planned).stream().map(Unit::target).toList();
    if (!filled.isEmpty()) {
      throw new Fault(
          Code.TARGET_NOT_EMPTY,
          "These target tables have rows: " + Listing.of(filled) + ". Nothing was changed.",
          "LOAD "
              + link.replicat().title()
              + ", REPLACE replaces them, but keeps the rows that other sources feed. With TABLE, only some tables are loaded.");
    }
  }
}
