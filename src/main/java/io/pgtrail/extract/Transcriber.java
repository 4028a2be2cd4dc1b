package io.pgtrail.extract;

import io.pgtrail.change.Event;
import io.pgtrail.change.RowChange;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.mapping.Selection;
import io.pgtrail.params.TableRule;
import io.pgtrail.params.Truncates;
import io.pgtrail.pgoutput.PgOutputDecoder;
import io.pgtrail.pgoutput.SourceMessage;
import io.pgtrail.process.Tally;
import io.pgtrail.trail.TrailSet;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Turns a source's messages into the events of the trails that take them. A trail gets a
 * transaction only if it gets one of its changes. Makes nothing durable; lives as long as one
 * connection.
 */
final class Transcriber {
  /** A trail that takes a table. */
  private record Destination(int output, boolean takesTruncate, Tally.Counter counter) {}

  private record Captured(TableDefinition table, List<Destination> destinations) {}

  private final TrailSet trails;
  private final Outputs outputs;
  private final Selection selection;
  private final Definitions definitions;
  private final Registration registration;
  private final Tally tally;
  private final Map<Integer, Captured> relations = new HashMap<>();
  private Event.@Nullable Begin open;

  Transcriber(
      TrailSet trails,
      Outputs outputs,
      Selection selection,
      Definitions definitions,
      Registration registration,
      Tally tally) {
    this.trails = trails;
    this.outputs = outputs;
    this.selection = selection;
    this.definitions = definitions;
    this.registration = registration;
    this.tally = tally;
  }

  boolean inTransaction() {
    return open != null;
  }

  void begin(SourceMessage.Begin begin) {
    if (open != null) {
      throw PgOutputDecoder.unreadable('B', "the transaction before it has not ended");
    }
    open = new Event.Begin(begin.xid(), begin.commitLsn(), begin.commitTime(), "");
  }

  /** Returns whether any trail has the transaction. */
  boolean commit(SourceMessage.Commit commit) throws IOException {
    if (!commit.commitLsn().equals(transaction('C').commitLsn())) {
      throw PgOutputDecoder.unreadable('C', "it is not the commit that was announced");
    }
    open = null;
    boolean written = false;
    for (int output = 0; output < outputs.trails().size(); output++) {
      if (trails.inTransaction(output)) {
        trails.append(output, new Event.Commit(commit.endLsn()));
        written = true;
      }
    }
    return written;
  }

  void heartbeat(Event.Heartbeat heartbeat) throws IOException {
    for (int output = 0; output < outputs.trails().size(); output++) {
      trails.append(output, heartbeat);
    }
  }

  /** Any message but a keepalive, a begin or a commit. */
  void content(SourceMessage message) throws IOException, SQLException {
    if (message instanceof SourceMessage.Change change) {
      change(change);
    } else if (message instanceof SourceMessage.Relation relation) {
      TableDefinition table = definitions.of(relation);
      relations.put(table.oid(), new Captured(table, destinations(table)));
    } else if (message instanceof SourceMessage.Truncate truncate) {
      truncate(truncate);
    } else if (message instanceof SourceMessage.Origin origin) {
      Event.Begin begin = transaction('O');
      open = new Event.Begin(begin.xid(), begin.commitLsn(), begin.commitTime(), origin.name());
    } else if (message instanceof SourceMessage.Emitted emitted) {
      loadMarker(emitted);
    }
  }

  private List<Destination> destinations(TableDefinition table) {
    Map<Integer, Destination> byOutput = new LinkedHashMap<>();
    for (TableRule rule : selection.rulesFor(table.lineage())) {
      byOutput.computeIfAbsent(
          outputs.indexOf(rule),
          output ->
              new Destination(
                  output,
                  rule.truncates() != Truncates.IGNORE,
                  tally.counter(
                      new Tally.Flow(
                          outputs.trails().get(output).path(), table.name(), table.name()))));
    }
    return List.copyOf(byOutput.values());
  }

  private void change(SourceMessage.Change message) throws IOException {
    Captured captured = captured(message.relation());
    for (Destination destination : captured.destinations()) {
      append(
          destination.output(),
          new RowChange(message.kind(), captured.table(), message.before(), message.after()));
      destination.counter().count(message.kind());
    }
  }

  private void truncate(SourceMessage.Truncate message) throws IOException, SQLException {
    Map<Integer, List<TableDefinition>> byOutput = new TreeMap<>();
    for (int relation : message.relations()) {
      Captured captured = captured(relation);
      for (Destination destination : captured.destinations()) {
        if (destination.takesTruncate()) {
          byOutput
              .computeIfAbsent(destination.output(), unused -> new ArrayList<>())
              .add(captured.table());
          destination.counter().countTruncate();
        }
      }
    }
    for (Map.Entry<Integer, List<TableDefinition>> tables : byOutput.entrySet()) {
      append(
          tables.getKey(),
          new Event.Truncate(
              tables.getValue(),
              definitions.wholeAncestors(tables.getValue(), transaction('T').commitLsn()),
              message.restartIdentity()));
    }
  }

  private void loadMarker(SourceMessage.Emitted message) throws IOException {
    Integer oid = LoadMarker.read(message, registration);
    TableDefinition table = oid == null ? null : definitions.nameOnly(oid);
    if (table != null) {
      for (Destination destination : destinations(table)) {
        append(destination.output(), new Event.NeedsLoad(table));
      }
    }
  }

  private void append(int output, Event event) throws IOException {
    if (!trails.inTransaction(output)) {
      trails.append(output, transaction('I'));
    }
    trails.append(output, event);
  }

  private Captured captured(int relation) {
    Captured captured = relations.get(relation);
    if (captured == null) {
      throw PgOutputDecoder.unreadable(
          'R', "it is missing for the table with OID " + Integer.toUnsignedString(relation));
    }
    return captured;
  }

  private Event.Begin transaction(char tag) {
    if (open == null) {
      throw PgOutputDecoder.unreadable(tag, "it stands outside a transaction");
    }
    return open;
  }
}
