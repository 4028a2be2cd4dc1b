package io.pgtrail.extract.pgoutput;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.model.Event;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The logical decoding messages that pgtrail emits as markers. Any role could forge one, so a
 * marker must never change data.
 */
public final class Messages {
  private static final String MARKER = "pgtrail.marker.v1";
  private static final Pattern CONTENT =
      Pattern.compile("(\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12}) (true|false)");

  private Messages() {}

  /** The connection is in autocommit. */
  public static UUID emitMarker(Connection connection, boolean asksForSelections)
      throws SQLException {
    UUID id = UUID.randomUUID();
    Sql.string(
        connection,
        "SELECT pg_logical_emit_message(true, ?::text, ?::text)",
        MARKER,
        id + " " + asksForSelections);
    return id;
  }

  /** Returns the marker that a message holds, or null for any other message. */
  public static Event.@Nullable Marker marker(SourceMessage.Emitted message) {
    if (!message.transactional()
        || !message.prefix().equals(MARKER)
        || message.content().remaining() > 100) {
      return null;
    }
    Matcher content = CONTENT.matcher(UTF_8.decode(message.content().duplicate()));
    return content.matches()
        ? new Event.Marker(
            UUID.fromString(content.group(1)), Boolean.parseBoolean(content.group(2)), List.of())
        : null;
  }
}
