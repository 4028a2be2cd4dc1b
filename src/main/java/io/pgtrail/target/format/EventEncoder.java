package io.pgtrail.target.format;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.EventFormat;
import io.pgtrail.model.Event;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import java.io.IOException;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Turns a stream's events into a format's messages. A transaction without messages gets no BEGIN or
 * COMMIT, and the same events always get the same ordinals. One thread uses it.
 */
public final class EventEncoder {
  /** Takes all messages of one event, or refuses them all. */
  @FunctionalInterface
  public interface Listener {
    void take(List<Message> messages) throws IOException;
  }

  private final Format format;
  private final Listener listener;
  private Event.@Nullable Begin open;
  private long ordinal;
  private boolean hasBegun;
  private @Nullable DdlCommand lastCommand;

  /** This is true while the changes are row images that follow a DDL command. */
  private boolean inImages;

  /** This is true if consumers have had those rows before, so that inserts would double them. */
  private boolean imagesRepeatRows;

  /** With {@code refusesNaN}, a NaN or an infinity is refused and not written as null. */
  public EventEncoder(EventFormat format, String database, boolean refusesNaN, Listener listener) {
    this.listener = listener;
    this.format =
        switch (format.syntax()) {
          case DEBEZIUM -> new Debezium(format, database, refusesNaN);
          case WAL2JSON -> new Wal2Json(format.decimalsAsText(), refusesNaN);
          case TEST_DECODING -> new TestDecoding();
        };
  }

  /** Encodes an event without any mapping, as far as it concerns the {@code wanted} tables. */
  public void tell(Event event, Predicate<TableName> wanted) throws IOException {
    follow(event);
    List<TableName> tables =
        event.tables().stream()
            .filter(table -> table.lineage().stream().anyMatch(wanted))
            .map(TableDefinition::name)
            .toList();
    if (event instanceof RowChange change && !tables.isEmpty()) {
      change(change.table().name(), change);
    } else if (event instanceof Event.Truncate truncate) {
      truncate(tables, truncate.restartIdentity());
    } else if (event instanceof Event.Ddl) {
      DdlCommand command = requireNonNull(lastCommand);
      Predicate<DbObject> isWanted =
          object -> object.lineage().stream().anyMatch(wanted) || wanted.test(object.name());
      List<DdlCommand.Change> changes =
          command.changes().stream().filter(change -> isWanted.test(change.object())).toList();
      ddl(command.with(command.statement(), changes, List.of()));
    }
  }

  /** Tracks the transaction. The caller passes every event here before it encodes that event. */
  public void follow(Event event) throws IOException {
    if (event instanceof Event.Begin begin) {
      open = begin;
      ordinal = 0;
      hasBegun = false;
      inImages = false;
    } else if (event instanceof Event.Commit && hasBegun) {
      hasBegun = false;
      listener.take(format.commit(transaction()));
    } else if (event instanceof Event.Ddl ddl) {
      lastCommand = DdlCommand.of(ddl);
    } else if (event instanceof Event.Snapshot snapshot && !transaction().isOfSnapshot()) {
      DdlCommand.Refill refill =
          lastCommand == null
              ? null
              : lastCommand.refillOf(Integer.toUnsignedLong(snapshot.table().oid()));
      inImages = !snapshot.complete();
      imagesRepeatRows = refill != null && !refill.entered();
    } else if (event instanceof Event.NeedsLoad) {
      inImages = false;
    }
  }

  private Event.Begin transaction() {
    return requireNonNull(open);
  }

  public void change(TableName table, RowChange change) throws IOException {
    if (!inImages || !imagesRepeatRows || format.marksReads()) {
      pass(format.change(table, change, nextPlace()));
    }
  }

  public void truncate(List<TableName> tables, boolean restartIdentity) throws IOException {
    if (!tables.isEmpty()) {
      pass(format.truncate(tables, restartIdentity, nextPlace()));
    }
  }

  public void ddl(DdlCommand command) throws IOException {
    if (!command.changes().isEmpty()) {
      pass(format.ddl(command, nextPlace()));
    }
  }

  private Format.Place nextPlace() {
    return new Format.Place(transaction(), ++ordinal, inImages || transaction().isOfSnapshot());
  }

  private void pass(List<Message> messages) throws IOException {
    if (!hasBegun && !messages.isEmpty()) {
      hasBegun = true;
      listener.take(format.begin(transaction()));
    }
    listener.take(messages);
  }
}
