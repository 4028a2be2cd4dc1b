package io.pgtrail.extract.pgoutput;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Micros;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Decodes the messages of pgoutput's protocols 1 and 2, with values as text. It keeps no state. */
public final class PgOutputDecoder {
  /** PostgreSQL's epoch is 2000-01-01. */
  static final long EPOCH_MICROS = 946_684_800_000_000L;

  private static final int RESTART_IDENTITY = 2;

  private PgOutputDecoder() {}

  /** Reads the rest of a buffer that wraps a whole array. Rows keep referring to that array. */
  public static SourceMessage decode(ByteBuffer in) {
    char tag = in.hasRemaining() ? (char) in.get() : '?';
    try {
      SourceMessage message = message(tag, in);
      if (in.hasRemaining()) {
        throw new IllegalArgumentException(in.remaining() + " bytes are left over");
      }
      return message;
    } catch (BufferUnderflowException e) {
      throw unreadable(tag, "it is cut short");
    } catch (IllegalArgumentException e) {
      throw unreadable(tag, String.valueOf(e.getMessage()));
    }
  }

  /**
   * Decodes a message between Stream Start and Stream Stop, where most carry an xid after the tag.
   * It overwrites that xid in the array.
   */
  public static SourceMessage decodeInBlock(ByteBuffer in) {
    char tag = in.hasRemaining() ? (char) in.get(in.position()) : '?';
    if (tag == 'E') {
      return decode(in);
    }
    if (tag == 'O') {
      return new SourceMessage.Streamed(0, in);
    }
    if ("IUDRYTM".indexOf(tag) < 0 || in.remaining() <= Integer.BYTES) {
      throw unreadable(tag, "it has no place in a streamed transaction");
    }
    int xid = in.getInt(in.position() + 1);
    skip(in, Integer.BYTES);
    return new SourceMessage.Streamed(xid, in.put(in.position(), (byte) tag));
  }

  public static Fault unreadable(char tag, String why) {
    String name = tag > ' ' && tag < 127 ? String.valueOf(tag) : "number " + (tag & 0xFF);
    return new Fault(
        Code.PROTOCOL,
        "The source sent a message of type " + name + " that cannot be used: " + why + ".",
        "Nothing of its transaction was captured. If it happens again, please report it with the server's version.");
  }

  private static SourceMessage message(char tag, ByteBuffer in) {
    return switch (tag) {
      case 'I' ->
          new SourceMessage.Change(RowChange.Kind.INSERT, in.getInt(), null, tuple(in, "N"));
      case 'U' -> update(in);
      case 'D' ->
          new SourceMessage.Change(RowChange.Kind.DELETE, in.getInt(), tuple(in, "KO"), null);
      case 'B' -> new SourceMessage.Begin(new Lsn(in.getLong()), time(in), in.getInt());
      case 'C' -> commit(in);
      case 'O' -> new SourceMessage.Origin(string(skip(in, Long.BYTES)));
      case 'R' -> relation(in);
      case 'Y' -> new SourceMessage.Type(in.getInt(), schema(in), string(in));
      case 'T' -> truncate(in);
      case 'M' -> emitted(in);
      case 'S' -> new SourceMessage.StreamStart(in.getInt(), in.get() != 0);
      case 'E' -> new SourceMessage.StreamStop();
      case 'c' -> new SourceMessage.StreamCommit(in.getInt(), commit(in));
      case 'A' -> new SourceMessage.StreamAbort(in.getInt(), in.getInt());
      default -> throw new IllegalArgumentException("the protocol has no such type");
    };
  }

  private static SourceMessage.Commit commit(ByteBuffer in) {
    return new SourceMessage.Commit(
        new Lsn(skip(in, 1).getLong()), new Lsn(in.getLong()), time(in));
  }

  private static SourceMessage update(ByteBuffer in) {
    int relation = in.getInt();
    boolean hasBefore = in.hasRemaining() && in.get(in.position()) != 'N';
    Row before = hasBefore ? tuple(in, "KO") : null;
    return new SourceMessage.Change(RowChange.Kind.UPDATE, relation, before, tuple(in, "N"));
  }

  private static Row tuple(ByteBuffer in, String markers) {
    if (markers.indexOf(in.get()) < 0) {
      throw new IllegalArgumentException("a row is not marked as one of " + markers);
    }
    int columns = Short.toUnsignedInt(in.getShort());
    Row.Builder row = new Row.Builder(columns);
    for (int column = 0; column < columns; column++) {
      switch (in.get()) {
        case 't' -> row.value(in, in.getInt());
        case 'n' -> row.nullValue();
        case 'u' -> row.unchanged();
        default ->
            throw new IllegalArgumentException("a column is neither text, NULL nor unchanged");
      }
    }
    return row.build();
  }

  private static SourceMessage relation(ByteBuffer in) {
    int oid = in.getInt();
    TableName name = new TableName(schema(in), string(in));
    ReplicaIdentity identity = ReplicaIdentity.of(in.get());
    List<SourceMessage.Attribute> attributes = new ArrayList<>();
    for (int left = Short.toUnsignedInt(in.getShort()); left > 0; left--) {
      boolean key = (in.get() & 1) != 0;
      attributes.add(new SourceMessage.Attribute(string(in), key, in.getInt(), in.getInt()));
    }
    return new SourceMessage.Relation(oid, name, identity, attributes);
  }

  private static SourceMessage truncate(ByteBuffer in) {
    int count = in.getInt();
    boolean restartIdentity = (in.get() & RESTART_IDENTITY) != 0;
    List<Integer> relations = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      relations.add(in.getInt());
    }
    return new SourceMessage.Truncate(relations, restartIdentity);
  }

  private static SourceMessage emitted(ByteBuffer in) {
    boolean transactional = (in.get() & 1) != 0;
    String prefix = string(skip(in, Long.BYTES));
    int length = in.getInt();
    int start = in.position();
    return new SourceMessage.Emitted(transactional, prefix, skip(in, length).slice(start, length));
  }

  private static Instant time(ByteBuffer in) {
    return Micros.toInstant(in.getLong() + EPOCH_MICROS);
  }

  private static String schema(ByteBuffer in) {
    String schema = string(in);
    return schema.isEmpty() ? "pg_catalog" : schema;
  }

  private static String string(ByteBuffer in) {
    int start = in.position();
    int length = 0;
    while (in.get() != 0) {
      length++;
    }
    return new String(in.array(), start, length, UTF_8);
  }

  private static ByteBuffer skip(ByteBuffer in, int bytes) {
    if (bytes < 0 || bytes > in.remaining()) {
      throw new BufferUnderflowException();
    }
    return in.position(in.position() + bytes);
  }
}
