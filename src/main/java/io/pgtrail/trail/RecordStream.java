package io.pgtrail.trail;

import io.pgtrail.model.ByteBuilder;
import io.pgtrail.model.Event;
import io.pgtrail.runtime.disk.Checksums;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Events on a connection, as the records of a trail file, with signals of the caller's own between
 * them in the same frame.
 */
public final class RecordStream {
  /** The record types from here up are signals, and never stand in a file. */
  private static final int FIRST_SIGNAL = 128;

  private static final int BUFFER_BYTES = 64 * 1024;

  private RecordStream() {}

  /** Either an event, or a signal's number and body. */
  public record Frame(@Nullable Event event, int signal, byte[] body) {}

  /** Bytes that are no frame, or a frame over the limit. */
  public static final class Malformed extends IOException {
    Malformed(String why) {
      super(why);
    }
  }

  /** The sending end. */
  public static final class Writer {
    private final OutputStream out;
    private final ByteBuilder buffer = new ByteBuilder(2 * BUFFER_BYTES);
    private final RecordCodec.Encoder encoder = new RecordCodec.Encoder(buffer);

    public Writer(OutputStream out) {
      this.out = out;
    }

    public void event(Event event) throws IOException {
      encoder.encode(event);
      if (buffer.size() >= BUFFER_BYTES) {
        drain();
      }
    }

    /** Sends it at once, with all before it. */
    public void signal(int number, byte[] body) throws IOException {
      encoder.opaque(FIRST_SIGNAL + number, body);
      drain();
      out.flush();
    }

    private void drain() throws IOException {
      out.write(buffer.array(), 0, buffer.size());
      buffer.clear();
    }
  }

  /**
   * The receiving end. It reads no byte ahead, so the stream under it may change between frames.
   */
  public static final class Reader {
    private static final byte[] NO_BODY = {};

    private final DataInputStream in;
    private final int maxBytes;
    private final EventDecoder decoder = new EventDecoder();

    public Reader(InputStream in, int maxBytes) {
      this.in = new DataInputStream(in);
      this.maxBytes = maxBytes;
    }

    public Frame next() throws IOException {
      while (true) {
        byte[] record = record();
        int type = RecordCodec.type(record);
        if (type >= FIRST_SIGNAL) {
          ByteBuffer body = RecordCodec.body(record);
          return new Frame(
              null, type - FIRST_SIGNAL, Arrays.copyOfRange(record, body.position(), body.limit()));
        }
        if (!RecordCodec.isUnderstood(record)) {
          throw new Malformed("a record has a type or flags that this pgtrail does not know");
        }
        try {
          Event event = decoder.decode(record);
          if (event != null) {
            return new Frame(event, -1, NO_BODY);
          }
        } catch (IllegalArgumentException e) {
          throw new Malformed(String.valueOf(e.getMessage()));
        }
      }
    }

    private byte[] record() throws IOException {
      int length = in.readInt();
      if (length < RecordCodec.OVERHEAD_BYTES || length > maxBytes) {
        throw new Malformed(
            "a frame of %s bytes is outside the limit of %s"
                .formatted(Integer.toUnsignedString(length), maxBytes));
      }
      byte[] record = ByteBuffer.allocate(length).putInt(length).array();
      in.readFully(record, Integer.BYTES, length - Integer.BYTES);
      int checked = length - Integer.BYTES;
      if (ByteBuffer.wrap(record).getInt(checked) != Checksums.crc32c(record, 0, checked)) {
        throw new Malformed("a frame's checksum does not match");
      }
      return record;
    }
  }
}
