package io.pgtrail.extract;

import java.sql.SQLException;

/** Names the source timeline whose history contains all WAL that has been decoded so far. */
@FunctionalInterface
interface Timeline {
  int current() throws SQLException;
}
