package io.pgtrail.mapping;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.Toggles;
import io.pgtrail.model.RowChange;
import io.pgtrail.schema.Published;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * How closely a target table follows its source, given the publication, each TABLE, the MAP and any
 * other source of the table. All code that removes a target's rows checks this first.
 */
public record Fidelity(Set<Departure> departures) {
  public static final Fidelity MIRROR = new Fidelity(Set.of());

  /** A way in which the target is meant to differ from the source. */
  public enum Departure {
    NO_INSERTS,
    NO_UPDATES,
    KEEPS_DELETED_ROWS,
    KEEPS_TRUNCATED_ROWS,
    /** The target has a row for each change, not for each source row. */
    HISTORY,
    /** The target also has rows from other sources. */
    SHARED
  }

  public static Fidelity of(Toggles toggles) {
    return MIRROR
        .with(Departure.NO_INSERTS, !toggles.takes(RowChange.Kind.INSERT))
        .with(Departure.NO_UPDATES, !toggles.takes(RowChange.Kind.UPDATE))
        .with(Departure.KEEPS_DELETED_ROWS, toggles.keepsDeletedRows())
        .with(Departure.KEEPS_TRUNCATED_ROWS, toggles.has(Toggles.Toggle.IGNORETRUNCATES))
        .with(Departure.HISTORY, toggles.writesHistory());
  }

  public static Fidelity of(Published published) {
    return MIRROR
        .with(Departure.NO_UPDATES, !published.updates())
        .with(Departure.KEEPS_DELETED_ROWS, !published.deletes())
        .with(Departure.KEEPS_TRUNCATED_ROWS, !published.truncates());
  }

  /** Reads what {@link #names} has written into a DDL record. */
  public static Fidelity named(List<String> names) {
    return new Fidelity(names.stream().map(Departure::valueOf).collect(toSet()));
  }

  public List<String> names() {
    return departures.stream().sorted().map(Enum::name).toList();
  }

  public Fidelity and(Fidelity other) {
    return new Fidelity(
        Stream.concat(departures.stream(), other.departures.stream()).collect(toSet()));
  }

  public Fidelity shared(boolean isShared) {
    return with(Departure.SHARED, isShared);
  }

  private Fidelity with(Departure departure, boolean holds) {
    return holds ? and(new Fidelity(Set.of(departure))) : this;
  }

  /** Returns whether the target is meant to be an exact copy, whose rows a load may replace. */
  public boolean isMirror() {
    return departures.isEmpty();
  }

  /** Returns whether the target keeps rows that the source has removed, so no load has them. */
  public boolean isArchive() {
    return keepsDeletedRows() || departures.contains(Departure.KEEPS_TRUNCATED_ROWS);
  }

  public boolean takesRows() {
    return !departures.contains(Departure.NO_INSERTS);
  }

  public boolean followsUpdates() {
    return !departures.contains(Departure.NO_UPDATES);
  }

  public boolean keepsDeletedRows() {
    return departures.contains(Departure.KEEPS_DELETED_ROWS);
  }

  public boolean isHistory() {
    return departures.contains(Departure.HISTORY);
  }

  public boolean isShared() {
    return departures.contains(Departure.SHARED);
  }
}
