package io.pgtrail.migrate.undo;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Event;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The first of the application's transactions from a position in a trail. It is read again for each
 * pass, so its size does not matter.
 */
final class NextTransaction {
  /** This estimates the heap that a change takes in a {@link NetRows}, beyond its bytes. */
  private static final int OVERHEAD_BYTES = 400;

  private final Trail trail;
  private final TrailPosition start;
  final Event.Begin begin;

  /** The tables that it changes or truncates, by OID. */
  final Map<Integer, TableDefinition> tables = new LinkedHashMap<>();

  final List<DdlCommand> commands = new ArrayList<>();
  private long bytes;

  private NextTransaction(Trail trail, TrailRecord first) {
    this.trail = trail;
    this.start = first.position();
    this.begin = (Event.Begin) first.event();
  }

  /** Returns null if the trail has none. */
  static @Nullable NextTransaction from(Trail trail, TrailPosition position) throws IOException {
    try (TrailReader reader = TrailReader.open(trail, position)) {
      NextTransaction open = null;
      for (TrailRecord record = reader == null ? null : reader.next();
          record != null;
          record = requireNonNull(reader).next()) {
        Event event = record.event();
        if (event instanceof Event.Begin) {
          open = new NextTransaction(trail, record);
        } else if (open != null && event instanceof Event.Commit) {
          if (!open.begin.isExtractsOwn() && (open.bytes > 0 || !open.commands.isEmpty())) {
            return open;
          }
        } else if (open != null) {
          open.note(record);
        }
      }
      return null;
    }
  }

  private void note(TrailRecord record) {
    Event event = record.event();
    if (event instanceof Event.Ddl ddl) {
      commands.add(DdlCommand.of(ddl));
    } else if (event instanceof RowChange || event instanceof Event.Truncate) {
      bytes += record.length() + OVERHEAD_BYTES;
      for (TableDefinition table : event.tables()) {
        if (!tables.computeIfAbsent(table.oid(), unused -> table).equals(table)) {
          throw Undo.refusal("it alters " + table.name() + " between its changes");
        }
      }
    }
  }

  /** Returns into how many parts its rows must be split, for each to fit in so much heap. */
  int parts(long heapBytes) {
    return Math.toIntExact(1 + bytes / heapBytes);
  }

  void forEach(Consumer<Event> taker) throws IOException {
    try (TrailReader reader = requireNonNull(TrailReader.open(trail, start))) {
      for (Event event = requireNonNull(reader.next()).event();
          !(event instanceof Event.Commit);
          event = requireNonNull(reader.next()).event()) {
        taker.accept(event);
      }
    }
  }
}
