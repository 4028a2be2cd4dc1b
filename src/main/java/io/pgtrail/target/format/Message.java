package io.pgtrail.target.format;

import io.pgtrail.model.TableName;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A line of a file, or a record of a topic.
 *
 * @param table null if it is not about one table's rows
 * @param value null for a tombstone, which only a topic takes
 */
public record Message(
    @Nullable TableName table,
    byte @Nullable [] key,
    byte @Nullable [] value,
    Map<String, byte[]> headers) {
  static Message line(byte[] value) {
    return new Message(null, null, value, Map.of());
  }

  /** Writes the value as a line, unless this is a tombstone. */
  public void writeLine(OutputStream out) throws IOException {
    if (value != null) {
      out.write(value);
      out.write('\n');
    }
  }
}
