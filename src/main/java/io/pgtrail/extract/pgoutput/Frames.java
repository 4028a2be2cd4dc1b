package io.pgtrail.extract.pgoutput;

import io.pgtrail.trail.RowLimit;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyOut;

/** Reads the CopyData messages and warnings that the server sends during a COPY. */
final class Frames {
  private Frames() {}

  /** Null at the end of the COPY or, unless it {@code blocks}, if nothing has arrived. */
  static byte @Nullable [] read(CopyOut copy, boolean blocks) throws SQLException {
    byte[] frame;
    try {
      frame = copy.readFromCopy(blocks);
    } catch (OutOfMemoryError e) {
      // The driver allocates a whole message at once, before we can see its length.
      throw RowLimit.exceeded("A change that the source sent");
    }
    if (frame != null && frame.length > RowLimit.BYTES) {
      throw RowLimit.exceeded("A change of " + (frame.length >> 20) + " MB that the source sent");
    }
    return frame;
  }

  static List<SQLWarning> takeWarnings(Connection connection) throws SQLException {
    List<SQLWarning> warnings = new ArrayList<>();
    for (SQLWarning warning = connection.getWarnings();
        warning != null;
        warning = warning.getNextWarning()) {
      warnings.add(warning);
    }
    connection.clearWarnings();
    return warnings;
  }
}
