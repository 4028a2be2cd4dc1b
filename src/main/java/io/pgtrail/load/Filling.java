package io.pgtrail.load;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.apply.Planner;
import io.pgtrail.apply.StateTable;
import io.pgtrail.apply.TargetFeeders;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Crew;
import io.pgtrail.copy.Difference;
import io.pgtrail.copy.Feeder;
import io.pgtrail.copy.Gauge;
import io.pgtrail.copy.Lane;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.Part;
import io.pgtrail.copy.Pipe;
import io.pgtrail.copy.Share;
import io.pgtrail.copy.Slice;
import io.pgtrail.copy.Snapshot;
import io.pgtrail.copy.SnapshotReader;
import io.pgtrail.copy.Unit;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.state.RecordedSource;
import io.pgtrail.state.TableEvent;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Gives the claimed tables their rows under one snapshot, and marks each as CATCHING_UP when it has
 * them all.
 */
final class Filling {
  private static final int MOST_TRUNCATED_AT_ONCE = 200;

  private final Link link;
  private final LoadOrder order;
  private final Snapshot snapshot;
  private final SchemaWork schema;
  private final Gauge gauge;
  private final Consumer<Load.Loaded> done;
  private final Map<TableName, Part.Changed> changed = new ConcurrentHashMap<>();

  Filling(
      Link link,
      LoadOrder order,
      Snapshot snapshot,
      SchemaWork schema,
      Gauge gauge,
      Consumer<Load.Loaded> done) {
    this.link = link;
    this.order = order;
    this.snapshot = snapshot;
    this.schema = schema;
    this.gauge = gauge;
    this.done = done;
  }

  /** Returns the tables that were changed under it, which stay LOADING. */
  List<Part.Changed> fill(List<Claim.Taken> taken, ApplySession session, StateTable records)
      throws SQLException {
    Planner planner = new Planner(link.map(), session);
    TargetFeeders feeders =
        records.feedersOf(Unit.recordNames(taken.stream().map(Claim.Taken::unit).toList()));
    List<Crew.Job> jobs = new ArrayList<>();
    Map<TableDescription, Unit> toEmpty = new LinkedHashMap<>();
    // The largest first, so that its indexes are built while the others are copied.
    for (Claim.Taken each :
        taken.stream().sorted(Comparator.comparingLong(one -> -one.unit().pages())).toList()) {
      Unit unit = each.unit();
      List<Pipe> pipes = unit.pipes(planner);
      if (each.step() == LoadPlanner.Step.ADD || each.step() == LoadPlanner.Step.MERGE) {
        List<Share> shares =
            Share.of(
                unit,
                pipes,
                snapshot,
                feeders,
                LoadPlanner.keepsExtraRows(order.existing(), unit.fidelity()));
        jobs.add(lane -> attempt(unit, () -> byDifference(each, pipes, shares, lane)));
      } else if (each.step() == LoadPlanner.Step.COPY) {
        if (session.hasRows(pipes.get(0).plan().target())) {
          toEmpty.put(pipes.get(0).plan().target(), unit);
        }
        addSlices(unit, pipes, jobs);
      } else {
        jobs.add(
            lane ->
                attempt(
                    unit,
                    () -> finish(unit, pipes, lane, new Load.Loaded(unit.target(), 0, null))));
      }
    }
    empty(toEmpty, session, records);
    gauge.begin(
        "Loading", taken.stream().mapToLong(each -> each.unit().pages()).sum() + jobs.size());
    Crew.run(link, "load", true, order.lanes(), jobs);
    return List.copyOf(changed.values());
  }

  /** A table that another's foreign key refers to cannot be truncated by itself. */
  private void empty(Map<TableDescription, Unit> units, ApplySession session, StateTable records)
      throws SQLException {
    List<TableDescription> tables = List.copyOf(units.keySet());
    for (int start = 0; start < tables.size(); start += MOST_TRUNCATED_AT_ONCE) {
      List<TableDescription> some =
          tables.subList(start, Math.min(tables.size(), start + MOST_TRUNCATED_AT_ONCE));
      link.checkpoints().sign(session.connection());
      if (!truncate(some, session)) {
        for (TableDescription table : some) {
          if (!truncate(List.of(table), session)) {
            Sql.execute(session.connection(), "DELETE FROM " + table.only());
          }
        }
      }
      // Only now, since whoever has put rows there has said so by then.
      TargetFeeders feeders =
          records.feedersOf(Unit.recordNames(some.stream().map(units::get).toList()));
      for (TableDescription table : some) {
        Unit unit = requireNonNull(units.get(table));
        String other = unit.rivalIn(feeders, "");
        if (other != null) {
          throw new Fault(
              Code.TARGET_NOT_EMPTY,
              "Since the load began, " + unit.target() + " is also fed by " + other + ".",
              "Run the LOAD again, which then keeps those rows.");
        }
      }
      session.commit(Lsn.ZERO);
    }
    session.connection().rollback();
  }

  private static boolean truncate(List<TableDescription> tables, ApplySession session)
      throws SQLException {
    try {
      session.guarded(
          () ->
              Sql.update(
                  session.connection(),
                  "TRUNCATE "
                      + tables.stream().map(TableDescription::only).collect(joining(", "))));
      return true;
    } catch (SQLException e) {
      if (SqlFaults.is(e, SqlFaults.NOT_SUPPORTED) || SqlFaults.is(e, SqlFaults.NO_RIGHT)) {
        return false;
      }
      throw e;
    }
  }

  private void addSlices(Unit unit, List<Pipe> pipes, List<Crew.Job> jobs) {
    List<Map.Entry<Pipe, Slice>> slices =
        pipes.stream()
            .flatMap(
                pipe ->
                    pipe.feeder().rows().slices(order.lanes()).stream()
                        .map(slice -> Map.entry(pipe, slice)))
            .toList();
    AtomicInteger left = new AtomicInteger(slices.size());
    AtomicLong rows = new AtomicLong();
    if (slices.isEmpty()) {
      jobs.add(
          lane ->
              attempt(
                  unit, () -> finish(unit, pipes, lane, new Load.Loaded(unit.target(), 0, null))));
    }
    for (Map.Entry<Pipe, Slice> slice : slices) {
      jobs.add(
          lane ->
              attempt(
                  unit,
                  () -> {
                    snapshot.enter(lane.source());
                    link.checkpoints().sign(lane.target().connection());
                    long copied =
                        slice.getKey().copy(lane, snapshot, slice.getValue(), unit.target().sql());
                    lane.target().commit(Lsn.ZERO);
                    lane.source().rollback();
                    rows.addAndGet(copied);
                    gauge.add(slice.getValue().pages(), copied);
                    if (left.decrementAndGet() == 0) {
                      schema.addIndexes(unit, lane.target());
                      finish(unit, pipes, lane, new Load.Loaded(unit.target(), rows.get(), null));
                    }
                  }));
    }
  }

  private void byDifference(Claim.Taken taken, List<Pipe> pipes, List<Share> shares, Lane lane)
      throws SQLException, IOException {
    Unit unit = taken.unit();
    schema.addIndexes(unit, lane.target());
    snapshot.enter(lane.source());
    link.checkpoints().sign(lane.target().connection());
    long rows = 0;
    List<Difference.Rows> found = new ArrayList<>();
    for (Share share : shares) {
      Difference difference = new Difference(lane, share);
      rows += difference.fetch(snapshot, pipe -> "true");
      // Nothing that is there can be ours, and an equal row of another source is a row of its own.
      if (unit.fidelity().isHistory()
          || (share.rival() != null && taken.step() == LoadPlanner.Step.ADD)) {
        difference.appendAll();
        continue;
      }
      found.addAll(difference.find("true"));
      difference.mend();
      if (share.rival() != null) {
        link.notices()
            .tell(
                Code.LEFT_OUT,
                unit.target()
                    + " is also fed by "
                    + share.rival()
                    + ", so rows that the source no longer has were left there. A constant in the key, such as COLMAP (site = 'eu'), would tell whose they are.");
      }
    }
    gauge.add(unit.pages(), rows);
    finish(
        unit,
        pipes,
        lane,
        new Load.Loaded(
            unit.target(), rows, taken.step() == LoadPlanner.Step.MERGE ? found : null));
  }

  /** Commits the lane's open transaction with the new state. */
  private void finish(Unit unit, List<Pipe> pipes, Lane lane, Load.Loaded result)
      throws SQLException {
    Connection target = lane.target().connection();
    for (Feeder feeder : unit.fidelity().takesRows() ? unit.feeders() : List.<Feeder>of()) {
      new SnapshotReader(snapshot, lane.source()).requireUnchanged(feeder.rows());
    }
    TableDescription table = pipes.get(0).plan().target();
    if (!Catalog.areUnaltered(target, List.of(table))) {
      throw new Fault(
          Code.TABLE_CHANGED,
          "Target table " + unit.target() + " was altered while it was being loaded.",
          "Run the LOAD again.");
    }
    boolean hasUnloggedRows = table.unlogged() && lane.target().hasRows(table);
    Map<TableName, List<RecordedSource>> sources =
        pipes.stream()
            .collect(
                groupingBy(
                    pipe -> pipe.feeder().route().target(),
                    Collectors.mapping(
                        pipe ->
                            pipe.feeder()
                                .recorded(link.map())
                                .withScope(pipe.scope(snapshot).text()),
                        Collectors.toList())));
    link.control(target)
        .records()
        .update(
            sources.keySet(),
            record ->
                record
                    .after(new TableEvent.Copied(snapshot.lsn()))
                    .provenFor(requireNonNull(sources.get(record.target())))
                    .withUnloggedRows(hasUnloggedRows && record.target().equals(unit.target())));
    lane.target().commit(Lsn.ZERO);
    if (result.changed() == null && result.rows() > 0) {
      Sql.execute(target, "ANALYZE " + unit.target().sql());
      lane.target().commit(Lsn.ZERO);
    }
    done.accept(result);
  }

  @FunctionalInterface
  private interface Step {
    void run() throws SQLException, IOException;
  }

  private void attempt(Unit unit, Step step) throws IOException {
    try {
      if (!changed.containsKey(unit.target())) {
        step.run();
      }
      gauge.add(1, 0);
    } catch (Part.Changed table) {
      changed.put(unit.target(), table);
    } catch (SQLException e) {
      Fault fault = link.fault(e, "load " + unit.target());
      throw new Fault(
          fault.code(),
          fault.problem(),
          fault.remedy()
              + " LOAD "
              + link.replicat().title()
              + " then keeps the tables that are finished.",
          e);
    }
  }
}
