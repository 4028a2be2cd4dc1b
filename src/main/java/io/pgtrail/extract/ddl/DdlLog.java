package io.pgtrail.extract.ddl;

import static java.util.Objects.requireNonNull;

import io.pgtrail.extract.Definitions;
import io.pgtrail.extract.SequenceWatch;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.model.Event;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import java.io.IOException;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Turns the rows of the source's DDL log into events. It lives as long as one connection, and keeps
 * nothing past a transaction.
 */
public final class DdlLog {
  /** A column of an {@link Image}. */
  public record ImageColumn(String name, boolean key, int typeOid, int typeModifier) {}

  /**
   * A table whose rows the stream has not brought.
   *
   * @param whole the slots for which they follow
   * @param partial those whose publications leave some of it out, so that only a load can tell what
   *     they get
   */
  public record Image(
      DbObject table,
      List<String> whole,
      List<String> partial,
      boolean isEmpty,
      boolean entered,
      String identity,
      List<ImageColumn> columns) {}

  /** The JSON that the event trigger logs for one command. */
  public record CommandEntry(int version, DdlCommand command, List<Image> images) {}

  /** Receives the events that the log's rows stand for. */
  @FunctionalInterface
  public interface EventConsumer {
    void emit(Event event) throws IOException;
  }

  private static final int ENTRY_VERSION = 1;
  private static final int KIND = 1;
  private static final int RELATION = 2;
  private static final int ENTRY = 3;

  private final TableName log;
  private final String slot;
  private final Definitions definitions;
  private final SequenceWatch sequences;
  private final Map<Integer, TableDefinition> awaited = new HashMap<>();
  private final Map<Integer, TableDefinition> passedOver = new HashMap<>();
  private final Set<Integer> begun = new HashSet<>();

  /**
   * During a CREATE TABLE AS, this is the highest OID from before the command, so a higher one is
   * the new table's.
   */
  private long newestBefore = Long.MAX_VALUE;

  public DdlLog(TableName log, String slot, Definitions definitions, SequenceWatch sequences) {
    this.sequences = sequences;
    this.log = log;
    this.slot = slot;
    this.definitions = definitions;
  }

  public boolean isLog(TableDefinition table) {
    return table.name().equals(log);
  }

  /**
   * Returns whether a row has arrived before the DDL that creates its table. Such a row is skipped,
   * since the log sends it again after the DDL.
   */
  public boolean isEarly(TableDefinition table) {
    boolean isEarly = Integer.toUnsignedLong(table.oid()) > newestBefore;
    if (isEarly) {
      passedOver.put(table.oid(), table);
    }
    return isEarly;
  }

  public void read(Row row, EventConsumer events) throws IOException, SQLException {
    long relation = Long.parseLong(requireNonNull(row.text(RELATION)));
    String kind = requireNonNull(row.text(KIND));
    TableDefinition table = awaited.get((int) relation);
    if (kind.equals("ddl")) {
      command(
          Json.decode(
              requireNonNull(row.text(ENTRY)),
              CommandEntry.class,
              ENTRY_VERSION,
              "An entry of " + log),
          events);
    } else if (kind.equals("fill")) {
      newestBefore = relation;
    } else if (table != null && kind.equals("load")) {
      events.emit(new Event.NeedsLoad(requireNonNull(awaited.remove(table.oid()))));
    } else if (table != null) {
      if (begun.add(table.oid())) {
        events.emit(new Event.Snapshot(table, false));
      }
      for (Row image : RecordText.parseAll(row, ENTRY, table.columns().size())) {
        events.emit(new RowChange(RowChange.Kind.INSERT, table, null, image));
      }
      if (kind.equals("end")) {
        events.emit(new Event.Snapshot(requireNonNull(awaited.remove(table.oid())), true));
      }
    }
  }

  private void command(CommandEntry entry, EventConsumer events) throws IOException, SQLException {
    DdlCommand command = entry.command();
    begun.clear();
    sequences.forget(command, definitions.commit());
    if (command.tag().matches("CREATE TABLE AS|SELECT INTO")) {
      newestBefore = Long.MAX_VALUE;
    }
    command.changes().stream()
        .map(DdlCommand.Change::object)
        .filter(object -> object.kind() == DbObject.Kind.TABLE)
        .forEach(definitions::learn);
    List<Image> images =
        entry.images().stream()
            .filter(image -> image.whole().contains(slot) || image.partial().contains(slot))
            .toList();
    events.emit(
        command
            .with(
                command.statement(),
                command.changes(),
                images.stream()
                    .map(image -> new DdlCommand.Refill(image.table().id().oid(), image.entered()))
                    .toList())
            .withDepartures(definitions.departures(command))
            .asEvent());
    for (Image image : images) {
      DbObject described = image.table();
      TableDefinition table =
          definitions.of(
              new SourceMessage.Relation(
                  (int) described.id().oid(),
                  described.name(),
                  ReplicaIdentity.of(image.identity().charAt(0)),
                  image.columns().stream()
                      .map(
                          column ->
                              new SourceMessage.Attribute(
                                  column.name(),
                                  column.key(),
                                  column.typeOid(),
                                  column.typeModifier()))
                      .toList()));
      passedOver.remove(table.oid());
      if (image.isEmpty()) {
        events.emit(new Event.Snapshot(table, false));
        events.emit(new Event.Snapshot(table, true));
      } else if (image.whole().contains(slot)) {
        awaited.put(table.oid(), table);
      } else {
        events.emit(new Event.NeedsLoad(table));
      }
    }
  }

  /**
   * Marks each table whose announced or skipped rows never came as needing a load, so that the
   * target is not silently incomplete.
   */
  public void endTransaction(EventConsumer events) throws IOException {
    awaited.putAll(passedOver);
    for (TableDefinition table : awaited.values()) {
      events.emit(new Event.NeedsLoad(table));
    }
    awaited.clear();
    passedOver.clear();
    newestBefore = Long.MAX_VALUE;
  }
}
