package io.pgtrail.load;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.apply.TableStates;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Feeder;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.Unit;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Listing;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Decides which tables a load takes, and takes them from the Replicat. Both happen in one
 * transaction under the checkpoint's lock, so a table that was found empty is empty, and a refusal
 * changes nothing.
 */
final class Claim {
  /** How a table gets its rows. */
  enum Way {
    /** Emptied, and filled in slices that commit by themselves. */
    COPY,
    /** In one transaction, beside rows that must stay. */
    DIFFERENCE,
    /** It is only created. */
    NO_ROWS
  }

  /** {@code hadRows} says whether this Replicat's sources have put rows there before. */
  record Taken(Unit unit, Way way, boolean isMissing, boolean hadRows) {}

  private final Link link;
  private final LoadOrder order;
  private final ApplySession session;
  private final TableStates states;
  private final boolean isPinned;

  /** {@code isPinned} says whether the trail has been kept for the tables that are catching up. */
  Claim(Link link, LoadOrder order, ApplySession session, TableStates states, boolean isPinned) {
    this.link = link;
    this.order = order;
    this.session = session;
    this.states = states;
    this.isPinned = isPinned;
  }

  /** The caller holds the lock, has read the states under it, and commits. */
  List<Taken> take(List<Unit> all, List<Unit> selected, boolean isFirstRound) throws SQLException {
    if (states.all().stream().anyMatch(entry -> entry.state() == TableStates.State.RETIRED)) {
      throw new Fault(
          Code.UNSAFE,
          "Since a cutover the application writes to the target of "
              + link.replicat().title()
              + ", and a load would undo that. Nothing was changed.",
          "Load or repair in the other direction, with the Replicat of the link back.");
    }
    boolean resumes =
        order.existing() == LoadOrder.Existing.KEEP_LOADED
            || selected.stream()
                .anyMatch(
                    unit -> !isIn(unit, entry -> isLoaded(entry) && entry.unfinished().isEmpty()));
    Catalog catalog = new Catalog(session.connection());
    List<Taken> taken = new ArrayList<>();
    List<TableName> filled = new ArrayList<>();
    for (Unit unit : selected) {
      TableDescription table = catalog.table(unit.target()).orElse(null);
      boolean wasLoading =
          unit.feeders().stream()
              .map(this::entry)
              .anyMatch(
                  entry ->
                      entry != null
                          && (entry.state() == TableStates.State.LOADING
                              || entry.state() == TableStates.State.CATCHING_UP));
      boolean replaces =
          order.existing() == LoadOrder.Existing.REPLACE
              || order.existing() == LoadOrder.Existing.REPAIR;
      boolean isDone =
          table != null
              && ((isPinned && isIn(unit, entry -> entry.state() == TableStates.State.CATCHING_UP))
                  || (resumes && !replaces && isIn(unit, this::isKept)));
      if (isDone
          || (!isFirstRound && !wasLoading)
          || (table != null && !unit.takesRows() && !wasLoading)) {
        continue;
      }
      boolean hasRows = table != null && session.hasRows(table);
      boolean hadRows =
          hasRows
              && (order.existing() == LoadOrder.Existing.REPAIR
                  || unit.feeders().stream()
                      .map(this::entry)
                      .anyMatch(entry -> entry != null && entry.hasRows())
                  || (wasLoading && isShared(unit) && states.wasCopying(unit.target())));
      if (hasRows && !replaces && !wasLoading) {
        filled.add(unit.target());
      } else if (unit.isHistory() && hadRows) {
        link.notices()
            .tell(
                Code.LEFT_OUT,
                unit.target()
                    + " is a history that has rows, and is left as it is. Empty it to have it begin with the source's present rows.");
      } else {
        taken.add(new Taken(unit, way(unit, hasRows, hadRows, wasLoading), table == null, hadRows));
      }
    }
    if (!filled.isEmpty()) {
      throw new Fault(
          Code.TARGET_NOT_EMPTY,
          "These target tables have rows: " + Listing.of(filled) + ". Nothing was changed.",
          "LOAD "
              + link.replicat().title()
              + ", REPLACE replaces them, but keeps the rows that other sources feed. With TABLE, only some tables are loaded.");
    }
    mark(all, taken);
    return taken;
  }

  private Way way(Unit unit, boolean hasRows, boolean hadRows, boolean wasLoading)
      throws SQLException {
    if (!unit.takesRows()) {
      return Way.NO_ROWS;
    }

    boolean keepsRows =
        hasRows
            && (unit.keepsDeletedRows()
                ? hadRows || !wasLoading
                : hadRows && order.existing() != LoadOrder.Existing.REPLACE);
    return isShared(unit) || keepsRows ? Way.DIFFERENCE : Way.COPY;
  }

  private boolean isShared(Unit unit) throws SQLException {
    return states.otherFeeder(unit.feeders().get(0).route(), unit.oids()) != null;
  }

  /** For one who only resumes, so is a table that has got all its rows from the stream. */
  private boolean isKept(TableStates.Entry entry) {
    return isLoaded(entry)
        || (order.existing() == LoadOrder.Existing.KEEP_LOADED
            && entry.state() == TableStates.State.LIVE
            && entry.hasRows());
  }

  private void mark(List<Unit> all, List<Taken> taken) throws SQLException {
    Set<TableStates.Entry> current =
        all.stream()
            .flatMap(unit -> unit.feeders().stream())
            .map(this::entry)
            .filter(Objects::nonNull)
            .collect(toSet());
    for (TableStates.Entry entry : states.notLive()) {
      if (!entry.ofFiles() && !current.contains(entry)) {
        states.remove(entry);
      }
    }
    for (Taken each : taken) {
      String unfinished =
          each.isMissing() || order.creating() == LoadOrder.Creating.ALL
              ? order.creating().name()
              : "";
      for (Feeder feeder : each.unit().feeders()) {
        states.set(
            feeder.oid(),
            feeder.route(),
            TableStates.State.LOADING,
            Lsn.ZERO,
            each.way() == Way.DIFFERENCE && each.hadRows(),
            unfinished);
      }
      states.setCopying(each.unit().target(), each.way() == Way.COPY);
    }
  }

  private static boolean isLoaded(TableStates.Entry entry) {
    return entry.state() == TableStates.State.LIVE && !entry.lsn().equals(Lsn.ZERO);
  }

  private boolean isIn(Unit unit, Predicate<TableStates.Entry> state) {
    return unit.feeders().stream()
        .map(this::entry)
        .allMatch(entry -> entry != null && state.test(entry));
  }

  private TableStates.@Nullable Entry entry(Feeder feeder) {
    return states.find(feeder.oid(), feeder.route().target());
  }
}
