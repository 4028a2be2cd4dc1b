package io.pgtrail.postgres;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Refuses a pooler that shares a server's session among its clients, before anything is set in that
 * session. The other clients would get our settings, such as the role replica, and we would lose
 * them.
 */
final class Poolers {
  private static final int ROUNDS = 3;

  /** These proxies have been seen to give each client a session of its own. */
  private static final Set<String> FOUND_SAFE = ConcurrentHashMap.newKeySet();

  private Poolers() {}

  /**
   * It is for a connection that has come through some proxy, and opens a second one to compare
   * with.
   */
  static void requireOwnSession(Connector connector, Connector.Reached first) throws SQLException {
    Endpoint endpoint = connector.endpoint();
    String key = endpoint.user() + "@" + first.host() + "/" + endpoint.database();
    if (FOUND_SAFE.contains(key)) {
      return;
    }
    try (Connection second = connector.connect(first.host())) {
      if (sharesSessions(first.connection(), second)) {
        throw new Fault(
            Code.SERVER_UNFIT,
            "%s is a pooler in transaction mode, which hands one session of the server to several clients. pgtrail needs sessions of its own."
                .formatted(first.host()),
            "Log in to the server itself, on its own port. A target may also be behind a pool in session mode.");
      }
    }
    FOUND_SAFE.add(key);
  }

  /**
   * The first asks twice in a round, so that a pool which lends its sessions in turns shows too.
   */
  private static boolean sharesSessions(Connection first, Connection second) throws SQLException {
    int own = backendOf(first);
    for (int round = 0; round < ROUNDS; round++) {
      if (backendOf(first) != own || backendOf(second) == own || backendOf(first) != own) {
        return true;
      }
    }
    return false;
  }

  /** A prepared statement would stay in the shared session. */
  private static int backendOf(Connection connection) throws SQLException {
    return Sql.queryVerbatim(connection, "SELECT pg_catalog.pg_backend_pid()", row -> row.getInt(1))
        .get(0);
  }
}
