package io.pgtrail.extract.publication;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.extract.Registration;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.model.Lsn;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The message in the source's WAL that says: this table joined the capture here. */
public record LoadMarker(int oid, boolean hasRows) {
  private static final String WITH_ROWS = "pgtrail.needs_load.v1";
  private static final String EMPTY = "pgtrail.joined.v1";

  void emit(Connection connection, Registration registration) throws SQLException {
    Sql.string(
        connection,
        "SELECT pg_logical_emit_message(true, ?::text, ?::text)",
        hasRows ? WITH_ROWS : EMPTY,
        registration.markerKey() + " " + oid);
  }

  /**
   * Returns null unless the message is this Extract's own. Any role can emit a message, so the key
   * is checked.
   */
  public static @Nullable LoadMarker read(
      SourceMessage.Emitted message, Registration registration, Lsn commit) {
    String key = registration.markerKey() + " ";
    if (!message.transactional()
        || !List.of(WITH_ROWS, EMPTY).contains(message.prefix())
        || message.content().remaining() > 2 * key.length()) {
      return null;
    }
    String content = UTF_8.decode(message.content().duplicate()).toString();
    return content.startsWith(key)
            || (registration.isOfEarlierHost(commit) && content.matches("\\S{36} -?\\d{1,9}"))
        ? new LoadMarker(
            Integer.parseInt(content.substring(key.length())), message.prefix().equals(WITH_ROWS))
        : null;
  }
}
