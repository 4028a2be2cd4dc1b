package io.pgtrail.extract.publication;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.extract.Registration;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** The message in the source's WAL that says: this table joined the capture here, and had rows. */
public final class LoadMarker {
  private static final String PREFIX = "pgtrail.needs_load.v1";

  private LoadMarker() {}

  static void emit(Connection connection, Registration registration, int oid) throws SQLException {
    Sql.string(
        connection,
        "SELECT pg_logical_emit_message(true, ?::text, ?::text)",
        PREFIX,
        registration.markerKey() + " " + oid);
  }

  /**
   * Returns the table's OID, or null unless the message is this Extract's own. Any role can emit a
   * message, so the key is checked.
   */
  public static @Nullable Integer read(SourceMessage.Emitted message, Registration registration) {
    String key = registration.markerKey() + " ";
    if (!message.transactional()
        || !message.prefix().equals(PREFIX)
        || message.content().remaining() > 2 * key.length()) {
      return null;
    }
    String content = UTF_8.decode(message.content().duplicate()).toString();
    return content.startsWith(key) ? Integer.valueOf(content.substring(key.length())) : null;
  }
}
