package io.pgtrail.load;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.apply.CollisionSwitch;
import io.pgtrail.apply.Control;
import io.pgtrail.apply.Planner;
import io.pgtrail.apply.PostgresSink;
import io.pgtrail.apply.TableStates;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Difference;
import io.pgtrail.copy.Gauge;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.Part;
import io.pgtrail.copy.Snapshot;
import io.pgtrail.copy.Unit;
import io.pgtrail.delivery.Delivery;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Origins;
import io.pgtrail.process.Bookmark;
import io.pgtrail.process.DiscardFile;
import io.pgtrail.process.GroupRun;
import io.pgtrail.schema.Catalog;
import io.pgtrail.trail.DurableEnd;
import io.pgtrail.trail.TrailPosition;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * Copies a source's tables to a Replicat's target, and hands them over to the stream without a gap
 * or an overlap, whether the Replicat runs or not.
 *
 * <p>A table is committed as LOADING, and the trail pinned, before the snapshot is taken. It
 * becomes CATCHING_UP, with the snapshot's LSN, once it has all its rows, and LIVE once a second
 * cursor has applied what the Replicat passed over from that LSN on. Those states are all that a
 * crash leaves: the next load keeps what is catching up, and does again what is loading.
 */
public final class Load {
  private static final int MOST_ROUNDS = 4;

  /**
   * A table that got its rows; {@code changed} are those that a load by difference had to touch.
   */
  public record Loaded(TableName table, long rows, @Nullable List<Difference.Rows> changed) {}

  private final Link link;
  private final LoadOrder order;
  private final Gauge gauge;
  private final Connection source;
  private final ApplySession session;
  private final Control control;
  private final TableStates states;
  private final Bookmark pin;
  private final List<Loaded> loaded = new CopyOnWriteArrayList<>();
  private SchemaWork schema = SchemaWork.NONE;
  private List<Unit> units = List.of();

  private Load(Link link, LoadOrder order, Gauge gauge, Connection source, ApplySession session) {
    this.link = link;
    this.order = order;
    this.gauge = gauge;
    this.source = source;
    this.session = session;
    this.control = link.control(session.connection());
    this.states = control.states();
    this.pin = new Bookmark(link.home(), link.replicat()).ofLoad();
  }

  public static List<Loaded> run(Link link, LoadOrder order, Gauge gauge) throws IOException {
    try {
      return link.withSessions(
          "load",
          true,
          (source, session) -> {
            Load load = new Load(link, order, gauge, source, session);
            try {
              load.run();
            } finally {
              load.schema.close();
            }
            return List.copyOf(load.loaded);
          });
    } finally {
      dropOrigins(link);
    }
  }

  private static void dropOrigins(Link link) {
    try (Connection connection =
        Connections.open(link.target(), "load " + link.replicat().name())) {
      Origins.drop(
          connection,
          link.replicat().uniqueName(),
          lane -> lane > 0 && lane < Origins.FIRST_APPLY_LANE);
    } catch (SQLException | Fault e) {
      // The next load uses them again, and DELETE REPLICAT drops them.
    }
  }

  private void run() throws SQLException, IOException {
    for (int round = 1; ; round++) {
      List<Part.Changed> changed = copy(claim(round == 1));
      if (changed.isEmpty()) {
        break;
      }
      if (round == MOST_ROUNDS) {
        throw changed.get(0);
      }
      changed.forEach(
          table -> link.notices().tell(Code.LOAD_EVENT, table.problem() + " It is loaded again."));
    }
    gauge.begin("Adding constraints", 0);
    // While the Replicat keeps off the tables. Those of different snapshots may not fit together
    // before they have caught up.
    boolean finished = schema.finish(false);
    link.copySequences(source, session)
        .forEach(problem -> link.notices().tell(Code.SEQUENCE_SKIPPED, problem));
    catchUp();
    if (finished || schema.finish(true)) {
      states.reload();
      for (TableStates.Entry entry : states.all()) {
        if (!entry.unfinished().isEmpty() && entry.state() == TableStates.State.LIVE) {
          states.finish(entry);
        }
      }
      session.commit(Lsn.ZERO);
    }
  }

  private List<Claim.Taken> claim(boolean isFirstRound) throws SQLException, IOException {
    gauge.begin("Looking at the tables", 0);
    states.reload();
    Unit.All all = Unit.of(link, source, session, states);
    if (isFirstRound && order.tables() == null && order.existing() != LoadOrder.Existing.REPAIR) {
      all.missed().forEach(missed -> link.notices().tell(Code.LEFT_OUT, missed.text()));
    }
    units = all.units();
    List<Unit> selected = new ArrayList<>();
    for (Unit unit : units) {
      if (unit.matches(order.tables()) && order.targets().test(unit.target())) {
        selected.add(unit.takesRows() ? unit.readable(source, link.source()) : unit);
      }
    }
    if (selected.isEmpty() && isFirstRound && order.creating() != LoadOrder.Creating.ALL) {
      throw Unit.noneMatches(link, order.tables());
    }
    schema.close();
    schema = SchemaWork.prepare(link, order, source, session, states, units, selected);
    requireFit(selected);
    boolean isPinned = pin.exists();
    control.lock();
    states.reload();
    List<Claim.Taken> taken =
        new Claim(link, order, session, states, isPinned).take(units, selected, isFirstRound);
    session.commit(Lsn.ZERO);
    if (!isPinned) {
      // Only now, or a crash would leave it vouching for tables whose part of the trail is gone.
      DurableEnd end = DurableEnd.read(link.trail());
      pin.moveNow(end == null ? TrailPosition.START : end.position());
    }
    return taken;
  }

  /** Before anything is changed. */
  private void requireFit(List<Unit> selected) throws SQLException {
    Set<TableName> existing =
        new Catalog(session.connection()).existing(selected.stream().map(Unit::target).toList());
    Planner planner = new Planner(link.map(), session);
    for (Unit unit : selected) {
      if (existing.contains(unit.target()) || !schema.creates(unit)) {
        unit.pipes(planner);
      }
    }
    session.connection().rollback();
  }

  /** Returns the tables that have to be read again. */
  private List<Part.Changed> copy(List<Claim.Taken> taken) throws SQLException, IOException {
    gauge.begin("Creating tables", 0);
    schema.create();
    if (taken.isEmpty()) {
      return List.of();
    }
    gauge.begin("Taking a snapshot", 0);
    try (Snapshot snapshot =
        Snapshot.atKnownLsn(link.source(), "load " + link.replicat().name(), link.notices())) {
      link.notices()
          .tell(
              Code.LOAD_EVENT,
              "Loading "
                  + taken.size()
                  + (taken.size() == 1 ? " table" : " tables")
                  + " of "
                  + link.replicat().title()
                  + " as of LSN "
                  + snapshot.lsn()
                  + ".");
      return new Filling(link, snapshot, schema, gauge, loaded::add)
          .fill(taken, source, session, states, order.lanes());
    }
  }

  private void catchUp() throws IOException {
    gauge.begin("Catching up with the Replicat", 0);
    GroupRun run = GroupRun.of(link.home(), link.replicat(), link.notices(), null);
    try (DiscardFile discards =
        new DiscardFile(link.home(), link.replicat(), link.parameters().common().discards())
            .sibling("load")) {
      PostgresSink.Settings settings =
          new PostgresSink.Settings(
              link.target(), link.parameters(), run, discards, new CollisionSwitch());
      Delivery.catchUp(
          run, () -> PostgresSink.openForCatchUp(settings), link.sourceId(), pin.position());
    }
    pin.remove();
  }
}
