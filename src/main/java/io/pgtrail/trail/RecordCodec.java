package io.pgtrail.trail;

import io.pgtrail.model.ByteBuilder;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Micros;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.RuleDigest;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.runtime.disk.Checksums;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;

/**
 * Turns events into records and back.
 *
 * <pre>
 * u32 length of the whole record | u8 type | u8 flags | body | u32 CRC32C of all before it
 * </pre>
 *
 * <p>Changes name their table by a number, which a TABLE record earlier in the same file defines.
 */
final class RecordCodec {
  static final int OVERHEAD_BYTES = 10;

  static final int FILE_END = 1;
  static final int TABLE = 2;
  private static final int BEGIN = 3;
  private static final int COMMIT = 4;
  private static final int HEARTBEAT = 5;
  private static final int INSERT = 6;
  private static final int UPDATE = 7;
  private static final int DELETE = 8;
  private static final int TRUNCATE = 9;
  private static final int NEEDS_LOAD = 10;
  private static final int SEQUENCES = 11;
  private static final int MARKER = 12;
  private static final int SNAPSHOT = 13;
  private static final int DDL = 14;
  private static final int NEW_SOURCE = 15;
  private static final int LAST_TYPE = NEW_SOURCE;
  private static final Set<Integer> FLAGGED_TYPES =
      Set.of(TABLE, UPDATE, TRUNCATE, MARKER, SNAPSHOT, NEW_SOURCE);

  /** The one flag that a record may have; docs/formats.md says what it means for each type. */
  private static final int FLAG = 1;

  private RecordCodec() {}

  static int type(byte[] record) {
    return Byte.toUnsignedInt(record[4]);
  }

  static boolean isUnderstood(byte[] record) {
    int type = type(record);
    return type >= FILE_END
        && type <= LAST_TYPE
        && (record[5] == 0 || (record[5] == FLAG && FLAGGED_TYPES.contains(type)));
  }

  static ByteBuffer body(byte[] record) {
    return ByteBuffer.wrap(record, 6, record.length - OVERHEAD_BYTES);
  }

  /** Appends the records of one file. */
  static final class Encoder {
    private static final int MIN_COMMANDS_PER_NUMBERING = 200;

    private final ByteBuilder out;
    private final Map<TableDefinition, Integer> numbers = new HashMap<>();

    /**
     * This map saves each row a column-by-column comparison with an equal definition from an
     * earlier connection.
     */
    private final IdentityHashMap<TableDefinition, Integer> numbersByIdentity =
        new IdentityHashMap<>();

    /**
     * Where the open record begins. A table is defined before the record that names it is opened.
     */
    private int start;

    private int commands;

    Encoder(ByteBuilder out) {
      this.out = out;
    }

    /** Appends the event's record, after those of any tables that the file does not have yet. */
    void encode(Event event) {
      if (event instanceof RowChange change) {
        rowChange(change);
      } else if (event instanceof Event.Begin begin) {
        open(BEGIN, false);
        out.putInt(begin.xid())
            .putLong(begin.commitLsn().value())
            .putLong(Micros.of(begin.commitTime()));
        Fields.putString(out, begin.origin());
      } else if (event instanceof Event.Commit commit) {
        open(COMMIT, false);
        out.putLong(commit.endLsn().value());
      } else if (event instanceof Event.Heartbeat beat) {
        open(HEARTBEAT, false);
        out.putLong(beat.lsn().value())
            .putLong(Micros.of(beat.sourceTime()))
            .putLong(Micros.of(beat.captureTime()));
      } else if (event instanceof Event.NewSource source) {
        open(NEW_SOURCE, source.keepsOids());
        Fields.putEpoch(out, source.epoch());
        out.putLong(source.lsn().value());
      } else if (event instanceof Event.Truncate truncate) {
        List<Integer> tables = truncate.tables().stream().map(this::number).toList();
        open(TRUNCATE, truncate.restartIdentity());
        Fields.putList(out, tables, Fields::putVarint);
        Fields.putList(out, truncate.wholeAncestors(), Fields::putName);
      } else if (event instanceof Event.Sequences sequences) {
        open(SEQUENCES, false);
        Fields.putList(out, sequences.values(), Fields::putSequence);
      } else if (event instanceof Event.Ddl ddl) {
        open(DDL, false);
        Fields.putString(out, ddl.content());
        renumberIfDue();
      } else if (event instanceof Event.Marker marker) {
        open(MARKER, marker.asksForSelections());
        Fields.putUuid(out, marker.id());
        Fields.putList(out, marker.selections(), Fields::putString);
      } else if (event instanceof Event.Snapshot snapshot) {
        openFor(snapshot.table(), SNAPSHOT, snapshot.complete());
      } else {
        openFor(((Event.NeedsLoad) event).table(), NEEDS_LOAD, false);
      }
      seal();
    }

    /**
     * DDL leaves definitions that no row will name again, and a new numbering lets the writer and
     * its readers forget them.
     */
    private void renumberIfDue() {
      if (++commands > Math.max(MIN_COMMANDS_PER_NUMBERING, numbers.size() / 2)) {
        commands = 0;
        numbers.clear();
        numbersByIdentity.clear();
      }
    }

    void fileEnd() {
      open(FILE_END, false);
      seal();
    }

    void opaque(int type, byte[] body) {
      open(type, false);
      out.put(body);
      seal();
    }

    private void rowChange(RowChange change) {
      Row before = change.before();
      Row after = change.after();
      int type = after == null ? DELETE : change.kind() == RowChange.Kind.INSERT ? INSERT : UPDATE;
      openFor(change.table(), type, type == UPDATE && before != null);
      if (before != null) {
        Fields.putRow(out, before);
      }
      if (after != null) {
        Fields.putRow(out, after);
      }
    }

    private void openFor(TableDefinition table, int type, boolean flag) {
      int number = number(table);
      open(type, flag);
      Fields.putVarint(out, number);
    }

    private int number(TableDefinition table) {
      Integer known = numbersByIdentity.get(table);
      if (known == null) {
        known = define(table);
        numbersByIdentity.put(table, known);
      }
      return known;
    }

    private int define(TableDefinition table) {
      Integer known = numbers.get(table);
      if (known != null) {
        return known;
      }
      int number = numbers.size();
      numbers.put(table, number);
      boolean hasRules = !table.rules().equals(RuleDigest.NONE);
      open(TABLE, hasRules);
      Fields.putVarint(out, number);
      out.putInt(table.oid());
      Fields.putName(out, table.name());
      Fields.putList(out, table.ancestors(), Fields::putName);
      out.putByte(table.identity().letter());
      Fields.putList(out, table.columns(), Fields::putColumn);
      if (hasRules) {
        out.putInt(table.rules().rows()).putInt(table.rules().values());
      }
      seal();
      return number;
    }

    private void open(int type, boolean flag) {
      start = out.size();
      out.putInt(0).putByte(type).putByte(flag ? FLAG : 0);
    }

    private void seal() {
      int checked = out.size() - start;
      out.setInt(start, checked + Integer.BYTES);
      out.putInt(Checksums.crc32c(out.array(), start, checked));
    }
  }

  /** Reads what follows the number in a TABLE record. */
  static TableDefinition table(byte[] record, ByteBuffer in) {
    return new TableDefinition(
        in.getInt(),
        Fields.name(in),
        Fields.list(in, Fields::name),
        ReplicaIdentity.of(in.get()),
        Fields.list(in, Fields::column),
        record[5] == FLAG ? new RuleDigest(in.getInt(), in.getInt()) : RuleDigest.NONE);
  }

  /** Reads any record but TABLE and FILE_END. Rows keep referring to {@code record}. */
  static Event event(byte[] record, IntFunction<TableDefinition> tables) {
    ByteBuffer in = body(record);
    boolean flag = record[5] == FLAG;
    Event event =
        switch (type(record)) {
          case INSERT -> rowChange(RowChange.Kind.INSERT, in, false, tables);
          case UPDATE -> rowChange(RowChange.Kind.UPDATE, in, flag, tables);
          case DELETE -> rowChange(RowChange.Kind.DELETE, in, true, tables);
          case BEGIN ->
              new Event.Begin(
                  in.getInt(),
                  new Lsn(in.getLong()),
                  Micros.toInstant(in.getLong()),
                  Fields.string(in));
          case COMMIT -> new Event.Commit(new Lsn(in.getLong()));
          case HEARTBEAT ->
              new Event.Heartbeat(
                  new Lsn(in.getLong()),
                  Micros.toInstant(in.getLong()),
                  Micros.toInstant(in.getLong()));
          case TRUNCATE ->
              new Event.Truncate(
                  Fields.list(in, numbers -> tables.apply(Fields.varint(numbers))),
                  Fields.list(in, Fields::name),
                  flag);
          case NEW_SOURCE -> new Event.NewSource(Fields.epoch(in), new Lsn(in.getLong()), flag);
          case DDL -> new Event.Ddl(Fields.string(in));
          case SNAPSHOT -> new Event.Snapshot(tables.apply(Fields.varint(in)), flag);
          case SEQUENCES -> new Event.Sequences(Fields.list(in, Fields::sequence));
          case MARKER -> new Event.Marker(Fields.uuid(in), flag, Fields.list(in, Fields::string));
          case NEEDS_LOAD -> new Event.NeedsLoad(tables.apply(Fields.varint(in)));
          default ->
              throw new IllegalArgumentException("record type " + type(record) + " is no event");
        };
    if (in.hasRemaining()) {
      throw new IllegalArgumentException("the record is longer than its content");
    }
    return event;
  }

  private static RowChange rowChange(
      RowChange.Kind kind, ByteBuffer in, boolean hasBefore, IntFunction<TableDefinition> tables) {
    TableDefinition table = tables.apply(Fields.varint(in));
    int columns = table.columns().size();
    Row before = hasBefore ? Fields.row(in, columns) : null;
    return new RowChange(
        kind, table, before, kind == RowChange.Kind.DELETE ? null : Fields.row(in, columns));
  }
}
