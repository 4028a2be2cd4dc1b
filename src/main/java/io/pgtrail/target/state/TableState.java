package io.pgtrail.target.state;

import io.pgtrail.model.Lsn;
import org.jspecify.annotations.Nullable;

/** Where a target table stands. Targets store the names of these states. */
public sealed interface TableState {
  /** The state of a table that has no record. */
  static TableState initial() {
    return new Unproven(Lsn.ZERO, Lsn.ZERO);
  }

  /** A load has brought all that committed before this, so no such change may be applied. */
  Lsn from();

  /** Why a table needs a load. */
  enum Cause {
    /** Its source had rows that the trail does not have. */
    NOT_IN_TRAIL,
    /** DDL has made values that the trail does not have. The Replicat loads such a table itself. */
    REWRITTEN,
    /** The target did not have the table when changes for it came. */
    MISSING,
    /** The trail has a gap, in which it may have been changed. */
    GAP,
    /** It is unlogged, and its server has emptied it. */
    EMPTIED,
    LOAD_FAILED
  }

  /**
   * It streams, and nothing shows that it equals its source.
   *
   * @param doubtedAt the last commit of which it may have missed something
   */
  record Unproven(Lsn from, Lsn doubtedAt) implements TableState {}

  /**
   * It is known to be wrong or incomplete, so its changes are passed over.
   *
   * @param since the commit that showed it, or the snapshot of the load that failed; zero if
   *     neither is known
   */
  record NeedsLoad(Lsn from, Cause cause, Lsn since) implements TableState {}

  /**
   * A load owns it and is filling it.
   *
   * @param snapshot null until the load has taken it
   * @param onFailure why it will need a load if this one fails
   */
  record Loading(Lsn from, @Nullable Lsn snapshot, Cause onFailure) implements TableState {}

  /**
   * It has its snapshot's rows, and the load's cursor applies what the Replicat has passed over.
   *
   * @param doubtedAt the last commit of which an error rule has dropped something; zero if none
   */
  record CatchingUp(Lsn from, Lsn doubtedAt) implements TableState {}

  /** It streams, and was loaded, verified, made by DDL or declared by an operator. */
  record Live(Lsn from) implements TableState {}

  /**
   * It never gets a change from this Replicat again.
   *
   * @param successor the Replicat that has taken it over; null after a cutover
   */
  record Retired(Lsn from, @Nullable String successor) implements TableState {}

  /** Whether the Replicat applies its changes. */
  default boolean streams() {
    return this instanceof Unproven || this instanceof Live;
  }

  default boolean isOwnedByLoad() {
    return this instanceof Loading || this instanceof CatchingUp;
  }

  default boolean needsLoadFor(Cause cause) {
    return this instanceof NeedsLoad needs && needs.cause() == cause;
  }

  /** As it is stored and shown, such as NEEDS_LOAD. */
  default String name() {
    if (this instanceof Unproven) {
      return "UNPROVEN";
    }
    if (this instanceof NeedsLoad) {
      return "NEEDS_LOAD";
    }
    if (this instanceof Loading) {
      return "LOADING";
    }
    if (this instanceof CatchingUp) {
      return "CATCHING_UP";
    }
    return this instanceof Live ? "LIVE" : "RETIRED";
  }
}
