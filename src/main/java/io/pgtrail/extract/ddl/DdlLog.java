package io.pgtrail.extract.ddl;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import io.pgtrail.extract.Definitions;
import io.pgtrail.extract.SequenceWatch;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.mapping.Selection;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns the rows of the source's DDL log into events. It lives as long as one connection, and keeps
 * nothing past a transaction but what it gives to {@link KnownObjects}.
 */
public final class DdlLog {
  /** Receives the events that the log's rows stand for. */
  @FunctionalInterface
  public interface EventConsumer {
    void emit(Event event) throws IOException;
  }

  private static final int KIND = 1;
  private static final int RELATION = 2;
  private static final int ENTRY = 3;

  private final TableName log;
  private final String slot;
  private final Definitions definitions;
  private final SequenceWatch sequences;
  private final KnownObjects known;
  private final Commands commands;
  private final HiddenValues hidden;
  private final Map<Integer, TableDefinition> awaited = new HashMap<>();
  private final Map<Integer, TableDefinition> passedOver = new HashMap<>();
  private final Set<Integer> begun = new HashSet<>();
  private final Set<Integer> inDoubt = new HashSet<>();
  private List<RenamedLabels.Rename> renames;
  private @Nullable RenamedLabels labels;
  private @Nullable Changes changes;

  /** During a CREATE TABLE AS, this tells the new table's OID from the others. */
  private @Nullable IntPredicate isBeingFilled;

  public DdlLog(
      TableName log,
      String slot,
      Selection selection,
      Definitions definitions,
      SequenceWatch sequences,
      KnownObjects known) {
    this.log = log;
    this.slot = slot;
    this.definitions = definitions;
    this.sequences = sequences;
    this.known = known;
    this.renames = known.renamedLabels();
    this.hidden = new HiddenValues(selection);
    this.commands = new Commands(known, selection, definitions, slot);
  }

  public boolean isLog(TableDefinition table) {
    return table.name().equals(log);
  }

  /** Sets the transaction that the following rows are of. */
  public void begin(Lsn firstLsn) {
    List<RenamedLabels.Rename> beside =
        renames.isEmpty() || firstLsn.isAfter(renames.get(renames.size() - 1).commit())
            ? List.of()
            : renames.stream().filter(rename -> !firstLsn.isAfter(rename.commit())).toList();
    labels = beside.isEmpty() ? null : new RenamedLabels(known, beside);
  }

  /**
   * Passes a change of the stream on. One that has arrived before the DDL that creates its table is
   * skipped, since the log sends it again after the DDL.
   */
  public void pass(RowChange change, EventConsumer events) throws IOException, SQLException {
    TableDefinition table = change.table();
    if (isBeingFilled != null && isBeingFilled.test(table.oid())) {
      passedOver.put(table.oid(), table);
      return;
    }
    RowChange relabelled = labels == null ? change : labels.apply(change);
    if (relabelled != null) {
      events.emit(relabelled);
    } else if (inDoubt.add(table.oid())) {
      DbObject described = known.get(idOf(table.oid()));
      if (described != null) {
        events.emit(commands.refilling(described).asEvent());
      }
      events.emit(new Event.NeedsLoad(table));
    }
  }

  public void read(Row row, EventConsumer events) throws IOException, SQLException {
    long relation = Long.parseLong(requireNonNull(row.text(RELATION)));
    String kind = requireNonNull(row.text(KIND));
    switch (kind) {
      case "ddl", "failed" -> command(requireNonNull(row.text(ENTRY)), events);
      case "seed" -> changes().seed(descriptions(requireNonNull(row.text(ENTRY))));
      case "seeded" -> {
        List<DdlCommand.Change> missed =
            changes().endSeed(XidSnapshot.parse(requireNonNull(row.text(ENTRY))));
        if (!missed.isEmpty()) {
          emit(new Logged(commands.catchingUp(missed), List.of()), events);
        }
      }
      // Version 1 gives the highest OID from before the command.
      case "fill" ->
          isBeingFilled =
              relation > 0
                  ? oid -> Sql.oidParameter(oid) > relation
                  : oid -> known.hasBeenSeeded() && !known.has(idOf(oid));
      default -> rows(kind, awaited.get((int) relation), row, events);
    }
  }

  private static DbObject.Id idOf(int table) {
    return DbObject.Id.ofRelation(Sql.oidParameter(table));
  }

  private Changes changes() {
    if (changes == null) {
      changes = new Changes(known, definitions.commit());
    }
    return changes;
  }

  private <T> T decode(String entry, Class<T> type) {
    return Json.decode(entry, type, CaptureScript.VERSION, "An entry of " + log);
  }

  private LogEntry.Descriptions descriptions(String entry) {
    LogEntry.Descriptions all = decode(entry, LogEntry.Descriptions.class);
    return new LogEntry.Descriptions(
        all.version(), all.snapshot(), hidden.removeFrom(all.objects()), all.schemas());
  }

  private void rows(String kind, @Nullable TableDefinition table, Row row, EventConsumer events)
      throws IOException {
    if (table != null && kind.equals("load")) {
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

  /** A command, and the tables that the log has announced with it. */
  private record Logged(DdlCommand command, List<LogEntry.Image> images) {}

  private void command(String entry, EventConsumer events) throws IOException, SQLException {
    begun.clear();
    LogEntry.Heading heading = LogEntry.Heading.UNKNOWN;
    Logged logged;
    try {
      if (decode(entry, LogEntry.Versioned.class).version() == 1) {
        logged = version1(entry);
      } else {
        heading = decode(entry, LogEntry.Heading.class);
        if (heading.failure() != null || !known.hasBeenSeeded()) {
          failed(
              heading,
              requireNonNullElse(heading.failure(), "the Extract had not yet read the catalog"),
              events);
          return;
        }
        logged = compared(heading, entry);
      }
    } catch (RuntimeException e) {
      if (e instanceof UncheckedIOException
          || (e instanceof Fault fault && fault.code() != Code.FILE_DAMAGED)) {
        throw e;
      }
      // The slot would send the entry again after each restart.
      failed(heading, "its description cannot be read", events);
      return;
    }
    if (!heading.isOurs() || !logged.command().changes().isEmpty()) {
      emit(logged, events);
    }
  }

  private Logged compared(LogEntry.Heading heading, String entry) throws SQLException {
    LogEntry.Descriptions described = descriptions(entry);
    LogEntry.Effects effects = decode(entry, LogEntry.Effects.class);
    List<DdlCommand.Change> found = changes().of(heading, described, effects.dropped());
    return new Logged(commands.of(heading, described.objects(), found, effects), effects.images());
  }

  private Logged version1(String text) throws SQLException {
    LogEntry.Version1 entry = decode(text, LogEntry.Version1.class);
    DdlCommand command = entry.command();
    changes().learn(command.changes(), hidden);
    List<LogEntry.Version1Image> images =
        entry.images().stream().filter(each -> each.image().isFor(slot)).toList();
    return new Logged(
        command
            .with(
                command.statement(),
                command.changes(),
                images.stream()
                    .map(each -> new DdlCommand.Refill(each.table().id().oid(), each.entered()))
                    .toList())
            .withDepartures(definitions.departures(command)),
        images.stream().map(LogEntry.Version1Image::image).toList());
  }

  /**
   * The known objects may now be out of date, and a table that was rewritten has values that no
   * trail has.
   */
  private void failed(LogEntry.Heading heading, String failure, EventConsumer events)
      throws IOException {
    known.setComplete(false, definitions.commit());
    isBeingFilled = null;

    events.emit(
        DdlCommand.undescribed(
                heading.tag(), heading.role(), heading.statement(), heading.subjects(), failure)
            .asEvent());
    for (long oid : heading.relations()) {
      Stream.ofNullable(definitions.nameOnly((int) oid))
          .forEach(table -> passedOver.put(table.oid(), table));
    }
  }

  private void emit(Logged logged, EventConsumer events) throws IOException, SQLException {
    DdlCommand command = logged.command();
    sequences.forget(command, definitions.commit());
    definitions.follow(command);
    noteRenamedLabels(command);
    if (command.tag().matches("CREATE TABLE AS|SELECT INTO")) {
      isBeingFilled = null;
    }
    events.emit(command.asEvent());
    Map<Long, LogEntry.Image> images =
        logged.images().stream()
            .filter(image -> image.isFor(slot))
            .collect(toMap(LogEntry.Image::oid, image -> image));
    Map<Long, DbObject> tables = new HashMap<>();
    command.changes().stream()
        .filter(change -> change.object().is(DbObject.Kind.TABLE))
        .forEach(change -> tables.put(change.relation(), change.object()));
    for (DdlCommand.Refill refill : command.refills()) {
      DbObject described = requireNonNull(tables.get(refill.oid()));
      LogEntry.Image image = images.get(refill.oid());
      TableDefinition table =
          image == null
              ? TableDefinition.named((int) refill.oid(), described.lineage())
              : definitionOf(described, image);
      passedOver.remove(table.oid());
      if (image != null && image.isEmpty()) {
        events.emit(new Event.Snapshot(table, false));
        events.emit(new Event.Snapshot(table, true));
      } else if (image != null && image.whole().contains(slot)) {
        awaited.put(table.oid(), table);
      } else {
        events.emit(new Event.NeedsLoad(table));
      }
    }
  }

  private void noteRenamedLabels(DdlCommand command) throws SQLException {
    for (DdlCommand.Change change : command.changes()) {
      DbObject type = change.object();
      for (DbObject.Member old :
          type.is(DbObject.Kind.ENUM) && change.before() != null
              ? change.before().members()
              : List.<DbObject.Member>of()) {
        DbObject.Member label = type.member(old.number());
        if (label != null && !label.name().equals(old.name())) {
          known.addRenamedLabel(
              new RenamedLabels.Rename(
                  definitions.commit(),
                  type.id().oid(),
                  definitions.arrayTypeOf(type.id().oid()),
                  old.number(),
                  old.name()));
          renames = known.renamedLabels();
        }
      }
    }
  }

  private TableDefinition definitionOf(DbObject table, LogEntry.Image image) throws SQLException {
    return definitions.of(
        new SourceMessage.Relation(
            (int) image.oid(),
            table.name(),
            ReplicaIdentity.of(image.identity().charAt(0)),
            image.columns().stream()
                .map(
                    column ->
                        new SourceMessage.Attribute(
                            column.name(), column.key(), column.typeOid(), column.typeModifier()))
                .toList()));
  }

  /**
   * Handles a table that the Extract has added to its publication. If DDL brought it into TABLE, it
   * comes as that DDL would have brought it, so that a Replicat creates and loads it by itself.
   */
  public void joined(int oid, boolean hasRows, EventConsumer events)
      throws IOException, SQLException {
    KnownObjects.Known table = known.known(idOf(oid));
    TableDefinition definition = definitions.nameOnly(oid);
    if (table.awaitsJoin() && table.object() != null) {
      events.emit(commands.refilling(table.object()).asEvent());
      definition = TableDefinition.named(oid, table.object().lineage());
    }
    if (hasRows && definition != null) {
      events.emit(new Event.NeedsLoad(definition));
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
    isBeingFilled = null;
    changes = null;
    inDoubt.clear();
    known.sync();
  }
}
