package io.pgtrail.extract.ddl;

import static java.util.stream.Collectors.toSet;

import java.util.Arrays;
import java.util.Set;

/** A {@code pg_snapshot}, which tells the transactions whose changes a query saw. */
record XidSnapshot(long xmax, Set<Long> inProgress) {
  static XidSnapshot parse(String text) {
    String[] parts = text.split(":", -1);
    return new XidSnapshot(
        Long.parseLong(parts[1]),
        Arrays.stream(parts[2].split(",", -1))
            .filter(xid -> !xid.isEmpty())
            .map(Long::valueOf)
            .collect(toSet()));
  }

  /** For a transaction that is known to have committed. */
  boolean sees(long xid) {
    return xid < xmax && !inProgress.contains(xid);
  }
}
