package io.pgtrail.postgres;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The replication origins that tag what pgtrail applies, so that an Extract on the target can leave
 * it out. They are never a checkpoint. A name is {@code pgtrail_TAG_GROUP_WORKER}, and serves one
 * session.
 */
public final class Origins {
  public static final String DEFAULT_TAG = "00";

  /**
   * Gives a transaction the LSN of its parameter, and an origin timestamp, which logical decoding
   * reports as the commit time.
   */
  public static final String ADVANCE =
      "SELECT pg_replication_origin_xact_setup(?::pg_lsn, clock_timestamp())";

  private static final String PREFIX = "pgtrail_";

  private static final String FUNCTIONS =
      Stream.of("create", "oid", "drop", "session_setup", "xact_setup")
          .map(function -> "pg_replication_origin_" + function)
          .collect(joining(", "));

  private Origins() {}

  /** The tag of one of our origins; null for anybody else's. */
  public static @Nullable String tagOf(String origin) {
    return origin.startsWith(PREFIX) ? origin.substring(PREFIX.length()).split("_", 2)[0] : null;
  }

  /** Sets the origin of a session in autocommit. Returns null, or the reason why it cannot. */
  public static @Nullable Fault tag(
      Connection connection, Endpoint endpoint, String tag, String group, int worker)
      throws SQLException {
    String name = name(tag, group, worker);
    try {
      Sql.inTransaction(
          connection,
          () -> {
            Sql.strings(
                connection,
                "SELECT pg_replication_origin_create(?) WHERE pg_replication_origin_oid(?) IS NULL",
                name,
                name);
            // This call never runs. It only checks EXECUTE before the origin is set.
            Sql.execute(
                connection,
                "SELECT pg_replication_origin_xact_setup('0/0', now()) WHERE random() < 0");
            return Sql.strings(connection, "SELECT pg_replication_origin_session_setup(?)", name);
          });
      return null;
    } catch (SQLException e) {
      if (SqlFaults.is(e, SqlFaults.NO_RIGHT)) {
        return SqlFaults.rightMissing(
            "Role " + endpoint.role() + " may not use replication origins.",
            endpoint,
            "GRANT EXECUTE ON FUNCTION " + FUNCTIONS + " TO " + endpoint.role() + ";");
      }
      if (SqlFaults.is(e, SqlFaults.CONFIGURATION_LIMIT, SqlFaults.WRONG_STATE)) {
        return new Fault(
            Code.SERVER_UNFIT,
            "The target has no room for another replication origin.",
            "Drop unused ones (see pg_replication_origin), or raise max_replication_slots (max_active_replication_origins from version 18). Each worker of a load takes one.");
      }
      throw e;
    }
  }

  /** Whether the group's own session has been tagged so. */
  public static boolean exists(Connection connection, String tag, String group)
      throws SQLException {
    return Sql.holds(
        connection, "SELECT true FROM pg_replication_origin WHERE roname = ?", name(tag, group, 0));
  }

  private static String name(String tag, String group, int worker) {
    return PREFIX + tag + "_" + group + "_" + worker;
  }

  /** Drops those of a group's workers that are chosen, as far as the role may. */
  public static void drop(Connection connection, String group, IntPredicate workers)
      throws SQLException {
    Pattern own = Pattern.compile(PREFIX + "[^_]+_" + Pattern.quote(group) + "_(\\d{1,9})");
    for (String name : Sql.strings(connection, "SELECT roname FROM pg_replication_origin")) {
      Matcher parts = own.matcher(name);
      boolean isChosen = parts.matches() && workers.test(Integer.parseInt(parts.group(1)));
      // A session that has just closed lets go of its origin a moment later.
      for (int tries = 0; isChosen && tries < 100; tries++) {
        try {
          Sql.strings(connection, "SELECT pg_replication_origin_drop(?)", name);
          break;
        } catch (SQLException e) {
          if (SqlFaults.is(e, SqlFaults.NO_RIGHT)) {
            return;
          }
          if (!SqlFaults.is(e, SqlFaults.IN_USE)) {
            throw e;
          }
          LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
        }
      }
    }
  }

  /**
   * Drops the origins of the other groups of this name, as far as no session has them. One that is
   * still needed is made again at its group's next start.
   */
  public static void dropIdleNamesakes(Connection connection, GroupName name, String own)
      throws SQLException {
    Pattern named =
        Pattern.compile(PREFIX + "[^_]+_(" + Pattern.quote(name.value()) + "\\.\\w+)_\\d{1,9}");
    for (String origin : Sql.strings(connection, "SELECT roname FROM pg_replication_origin")) {
      Matcher parts = named.matcher(origin);
      try {
        if (parts.matches() && !parts.group(1).equals(own)) {
          Sql.strings(connection, "SELECT pg_replication_origin_drop(?)", origin);
        }
      } catch (SQLException e) {
        if (!SqlFaults.is(e, SqlFaults.NO_RIGHT, SqlFaults.IN_USE, SqlFaults.UNDEFINED_OBJECT)) {
          throw e;
        }
      }
    }
  }
}
