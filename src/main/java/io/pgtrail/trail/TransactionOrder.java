package io.pgtrail.trail;

import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;

/** Checks that events come as whole transactions in LSN order, on writing and again on reading. */
final class TransactionOrder {
  private boolean inTransaction;
  private Lsn reached = Lsn.ZERO;

  private boolean midstream;

  /**
   * Returns a check for a stream that is joined at an unknown position. The first event shows
   * whether that is inside a transaction.
   */
  static TransactionOrder midstream() {
    TransactionOrder order = new TransactionOrder();
    order.midstream = true;
    return order;
  }

  /** Forgets the LSNs that it has seen, for a reader that goes back. */
  void restart(boolean insideTransaction) {
    inTransaction = insideTransaction;
    reached = Lsn.ZERO;
  }

  /** Throws if the event cannot come next. */
  void admit(Event event) {
    if (midstream) {
      inTransaction = !(event instanceof Event.Begin || event.standsAlone());
      midstream = false;
    }
    if (event instanceof Event.Begin begin) {
      require(!inTransaction, "a transaction begins inside another");
      reach(begin.commitLsn());
      inTransaction = true;
    } else if (event instanceof Event.Heartbeat heartbeat) {
      require(!inTransaction, "a heartbeat stands inside a transaction");
      reach(heartbeat.lsn());
    } else if (event instanceof Event.NewSource source) {
      require(!inTransaction, "the source changes inside a transaction");
      reached = source.lsn();
    } else {
      require(inTransaction, "a change or commit stands outside a transaction");
      if (event instanceof Event.Commit commit) {
        reach(commit.endLsn());
        inTransaction = false;
      }
    }
  }

  boolean inTransaction() {
    return inTransaction;
  }

  private void reach(Lsn lsn) {
    require(!lsn.isBefore(reached), "the LSNs go backwards");
    reached = lsn;
  }

  private static void require(boolean holds, String otherwise) {
    if (!holds) {
      throw new IllegalArgumentException(otherwise);
    }
  }
}
