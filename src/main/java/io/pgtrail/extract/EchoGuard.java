package io.pgtrail.extract;

import io.pgtrail.config.Exclusions;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Origins;

/**
 * Knows which transactions a Replicat has made, and are not to be sent back to where they came
 * from.
 */
final class EchoGuard {
  private final Exclusions exclusions;

  EchoGuard(Exclusions exclusions, Endpoint endpoint) {
    this.exclusions = exclusions;
    exclusions
        .users()
        .forEach(
            (user, location) -> {
              if (!user.equalsIgnoreCase(endpoint.user())) {
                throw location.error(
                    "the WAL does not say who made a change, so the changes of %s cannot be left out."
                        .formatted(user),
                    "Write TRANLOGOPTIONS EXCLUDETAG + to leave out what Replicats and subscriptions have applied.");
              }
            });
  }

  /**
   * Returns whether a transaction of this replication origin is left out. An empty name means no
   * origin.
   */
  boolean excludesOrigin(String origin) {
    if (origin.isEmpty()) {
      return exclusions.tags().contains(Exclusions.UNTAGGED);
    }
    String tag = Origins.tagOf(origin);
    return exclusions.tags().contains(Exclusions.ANY)
        || (tag != null && (exclusions.tags().contains(tag) || !exclusions.users().isEmpty()));
  }

  /**
   * Returns whether a change of this table marks its transaction as one to leave out (FILTERTABLE).
   *
   * @param isLate whether part of the transaction is in a trail already, and cannot be taken back
   */
  boolean excludesWriterOf(TableName table, boolean isLate, Event.Begin transaction) {
    if (exclusions.tables().isEmpty() || !exclusions.tables().contains(table)) {
      return false;
    }
    if (isLate) {
      throw new Fault(
          Code.FILTER_TABLE_LATE,
          "The transaction that committed at LSN %s changes %s, the table of FILTERTABLE, only after captured ones."
              .formatted(transaction.commitLsn(), table),
          "Have its writer change that table first, as a Replicat does. START with AFTERCSN %s passes this transaction over."
              .formatted(transaction.commitLsn()));
    }
    return true;
  }
}
