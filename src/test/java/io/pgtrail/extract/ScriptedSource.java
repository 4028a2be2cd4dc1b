package io.pgtrail.extract;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.extract.pgoutput.ChangeFeed;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.support.Samples;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A source without a server: a slot that sends the messages that it is given, the end of its WAL,
 * and a clock that moves only when it is told to.
 *
 * <p>Transaction n commits at LSN 10n - 3 and ends at 10n, so the five LSNs after an end are idle.
 */
public final class ScriptedSource implements ChangeFeed {
  /** Hears of each call before it takes effect, and may fail it. */
  @FunctionalInterface
  public interface Listener {
    void before(String call) throws SQLException;
  }

  public static final TableDefinition TABLE = Samples.table(1, "public.t");
  static final Instant START = Instant.parse("2026-01-01T00:00:00Z");

  private final Deque<SourceMessage> waiting = new ArrayDeque<>();
  private final List<SQLWarning> warnings = new ArrayList<>();
  private final Listener listener;
  private Instant now = START;
  private Lsn walEnd = Lsn.ZERO;
  private Lsn confirmed = Lsn.ZERO;
  private int lastWaitMillis;
  Lsn acknowledged = Lsn.ZERO;

  public ScriptedSource(Listener listener) {
    this.listener = listener;
  }

  public static Lsn endOf(int transaction) {
    return new Lsn(10L * transaction);
  }

  /** Returns the events that a trail should hold for a transaction. */
  public static List<Event> events(int transaction) {
    List<Event> events =
        new ArrayList<>(List.of(new Event.Begin(transaction, commitOf(transaction), START, "")));
    rows(transaction)
        .forEach(row -> events.add(new RowChange(RowChange.Kind.INSERT, TABLE, null, row)));
    events.add(new Event.Commit(endOf(transaction)));
    return events;
  }

  /** Returns the keys that a transaction inserts. */
  public static List<String> keys(int transaction) {
    return rows(transaction).stream().map(row -> row.text(0)).toList();
  }

  /** Returns the messages that a walsender sends for a transaction. */
  public static List<SourceMessage> messages(int transaction) {
    List<SourceMessage> messages =
        new ArrayList<>(
            List.of(new SourceMessage.Begin(commitOf(transaction), START, transaction)));
    rows(transaction)
        .forEach(
            row ->
                messages.add(
                    new SourceMessage.Change(RowChange.Kind.INSERT, TABLE.oid(), null, row)));
    messages.add(new SourceMessage.Commit(commitOf(transaction), endOf(transaction), START));
    return messages;
  }

  private static Lsn commitOf(int transaction) {
    return new Lsn(10L * transaction - 3);
  }

  private static List<Row> rows(int transaction) {
    return IntStream.rangeClosed(0, transaction % 3)
        .mapToObj(row -> Samples.row(transaction + "." + row, "x".repeat(transaction * 37 % 90)))
        .toList();
  }

  public void send(SourceMessage message) {
    waiting.add(message);
  }

  void send(List<SourceMessage> messages) {
    waiting.addAll(messages);
  }

  /** Drops the messages that were under way, as the end of a connection does. */
  public void disconnect() {
    waiting.clear();
  }

  void warn(SQLWarning warning) {
    warnings.add(warning);
  }

  public void walEndsAt(Lsn lsn) {
    walEnd = lsn;
  }

  public void pass(Duration time) {
    now = now.plus(time);
  }

  /** Returns the slot's confirmed_flush_lsn. */
  public Lsn confirmed() {
    return confirmed;
  }

  Instant now() {
    return now;
  }

  int unread() {
    return waiting.size();
  }

  int lastWaitMillis() {
    return lastWaitMillis;
  }

  WalSample sample() throws SQLException {
    listener.before("sample");
    return new WalSample(walEnd, now, now);
  }

  int timeline() throws SQLException {
    listener.before("timeline");
    return 1;
  }

  @Override
  public SourceMessage poll(int waitMillis, boolean backlog) throws SQLException {
    listener.before("poll");
    lastWaitMillis = waitMillis;
    return waiting.poll();
  }

  @Override
  public void confirm(Lsn durable) throws SQLException {
    listener.before("confirm");
    assertThat(durable)
        .as("a confirmation, beside the one before it")
        .isGreaterThanOrEqualTo(confirmed);
    confirmed = durable;
  }

  @Override
  public void acknowledge(Lsn received) {
    acknowledged = received;
  }

  @Override
  public void sendKeepalive() throws SQLException {
    listener.before("keepalive");
  }

  @Override
  public List<SQLWarning> takeWarnings() throws SQLException {
    listener.before("warnings");
    List<SQLWarning> taken = List.copyOf(warnings);
    warnings.clear();
    return taken;
  }
}
