package io.pgtrail.extract;

import static java.util.Objects.requireNonNull;

import io.pgtrail.extract.ddl.DdlLog;
import io.pgtrail.extract.pgoutput.Messages;
import io.pgtrail.extract.pgoutput.PgOutputDecoder;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.extract.publication.LoadMarker;
import io.pgtrail.mapping.Distributor;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.model.TableDefinition;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Turns pgoutput messages into events for the trails. It makes nothing durable, and lasts for one
 * connection.
 */
final class Transcriber implements TransactionWriter {
  private final Distributor distributor;
  private final Definitions definitions;
  private final Registration registration;
  private final Predicate<Event> gate;

  private Event.@Nullable Begin open;
  private boolean gateIsOpen;
  private final EchoGuard echoes;
  private boolean isEcho;
  private final DdlLog ddl;
  private final DdlLog.EventConsumer events = this::emit;

  /**
   * Events are skipped until {@code gate} first accepts one, which is how a start point takes
   * effect.
   */
  Transcriber(
      Distributor distributor,
      Definitions definitions,
      Registration registration,
      Predicate<Event> gate,
      EchoGuard echoes,
      DdlLog ddl) {
    this.echoes = echoes;
    this.ddl = ddl;
    this.distributor = distributor;
    this.definitions = definitions;
    this.registration = registration;
    this.gate = gate;
  }

  @Override
  public boolean inTransaction() {
    return open != null;
  }

  /** Returns whether the start point has been reached. */
  boolean hasBegun() {
    return gateIsOpen;
  }

  @Override
  public void begin(SourceMessage.Begin begin) throws IOException {
    if (open != null) {
      throw PgOutputDecoder.unreadable('B', "the transaction before it has not ended");
    }
    open = new Event.Begin(begin.xid(), begin.commitLsn(), begin.commitTime(), "");
    emit(open);
    isEcho = echoes.excludesOrigin("");
    definitions.begin(begin.commitLsn());
    ddl.begin(begin.firstLsn());
  }

  @Override
  public boolean commit(SourceMessage.Commit commit) throws IOException {
    if (!commit.commitLsn().equals(transaction('C').commitLsn())) {
      throw PgOutputDecoder.unreadable('C', "it is not the commit that was announced");
    }
    ddl.endTransaction(isEcho ? event -> {} : events);
    open = null;
    return emit(new Event.Commit(commit.endLsn()));
  }

  @Override
  public boolean heartbeat(Event.Heartbeat heartbeat) throws IOException {
    return emit(heartbeat);
  }

  @Override
  public void sequences(List<SequenceValue> values, Event.Heartbeat at) throws IOException {
    emit(new Event.Begin(0, at.lsn(), at.sourceTime(), ""));
    emit(new Event.Sequences(values));
    emit(new Event.Commit(at.lsn()));
  }

  @Override
  public void content(SourceMessage message) throws IOException, SQLException {
    if (message instanceof SourceMessage.Change change) {
      TableDefinition table = definitions.of(change.relation());
      isEcho =
          isEcho || echoes.excludesWriterOf(table.name(), distributor.hasBegun(), transaction('I'));
      if (ddl.isLog(table)) {
        if (change.kind() == RowChange.Kind.INSERT) {
          // An echo is read too, since the next command starts from its result.
          ddl.read(requireNonNull(change.after()), isEcho ? event -> {} : events);
        }
      } else if (!isEcho) {
        ddl.pass(new RowChange(change.kind(), table, change.before(), change.after()), events);
      }
    } else if (message instanceof SourceMessage.Relation relation) {
      definitions.learn(relation);
    } else if (message instanceof SourceMessage.Truncate truncate && !isEcho) {
      List<TableDefinition> tables = new ArrayList<>();
      for (int oid : truncate.relations()) {
        tables.add(definitions.of(oid));
      }
      emit(
          new Event.Truncate(
              tables, definitions.wholeAncestors(tables), truncate.restartIdentity()));
    } else if (message instanceof SourceMessage.Origin origin) {
      // The Origin message follows Begin. The distributor writes a Begin only with the first
      // change, so this one replaces the earlier.
      Event.Begin begin = transaction('O');
      open = new Event.Begin(begin.xid(), begin.commitLsn(), begin.commitTime(), origin.name());
      emit(open);
      isEcho = echoes.excludesOrigin(origin.name());
      if (origin.firstLsn().isAfter(Lsn.ZERO)) {
        ddl.begin(origin.firstLsn());
      }
    } else if (message instanceof SourceMessage.Emitted emitted) {
      LoadMarker joined =
          LoadMarker.read(emitted, registration, open == null ? Lsn.ZERO : open.commitLsn());
      if (joined != null) {
        ddl.joined(joined.oid(), joined.hasRows(), events);
      }
      Event.Marker marker = Messages.marker(emitted);
      if (marker != null) {
        emit(marker);
      }
    } else if (message instanceof SourceMessage.StreamStart
        || message instanceof SourceMessage.StreamCommit) {
      throw PgOutputDecoder.unreadable('S', "streaming was not asked for");
    }
  }

  private boolean emit(Event event) throws IOException {
    gateIsOpen = gateIsOpen || gate.test(event);
    return gateIsOpen && distributor.accept(event);
  }

  private Event.Begin transaction(char tag) {
    if (open == null) {
      throw PgOutputDecoder.unreadable(tag, "it stands outside a transaction");
    }
    return open;
  }
}
