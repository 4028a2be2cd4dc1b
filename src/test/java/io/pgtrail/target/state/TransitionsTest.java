package io.pgtrail.target.state;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.model.Code;
import io.pgtrail.model.Lsn;
import io.pgtrail.support.Samples;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.aggregator.ArgumentsAccessor;
import org.junit.jupiter.params.provider.CsvSource;

class TransitionsTest {
  private static final Map<String, TableState> STATES = new LinkedHashMap<>();
  private static final Map<String, TableEvent> EVENTS = new LinkedHashMap<>();

  static {
    STATES.put("unproven", new TableState.Unproven(lsn(10), lsn(15)));
    STATES.put(
        "needsLoad", new TableState.NeedsLoad(lsn(10), TableState.Cause.NOT_IN_TRAIL, lsn(15)));
    STATES.put("claimed", new TableState.Loading(lsn(10), null, TableState.Cause.LOAD_FAILED));
    STATES.put("loading", new TableState.Loading(lsn(10), lsn(20), TableState.Cause.LOAD_FAILED));
    STATES.put("catchingUp", new TableState.CatchingUp(lsn(20), Lsn.ZERO));
    STATES.put("live", new TableState.Live(lsn(10)));
    STATES.put("retired", new TableState.Retired(lsn(10), null));
    EVENTS.put("Claimed", new TableEvent.Claimed());
    EVENTS.put("SnapshotTaken", new TableEvent.SnapshotTaken(lsn(20)));
    EVENTS.put("Copied", new TableEvent.Copied(lsn(20)));
    EVENTS.put("Advanced", new TableEvent.Advanced(lsn(30)));
    EVENTS.put("Merged", new TableEvent.Merged(lsn(20)));
    EVENTS.put("Abandoned", new TableEvent.Abandoned());
    EVENTS.put("RowsMissing", new TableEvent.RowsMissing(lsn(30), TableState.Cause.REWRITTEN));
    EVENTS.put("Refilled", new TableEvent.Refilled());
    EVENTS.put("Renamed", new TableEvent.Renamed(lsn(30)));
    EVENTS.put("Doubted", new TableEvent.Doubted(lsn(30)));
    EVENTS.put("Verified", new TableEvent.Verified(lsn(30)));
    EVENTS.put("Declared", new TableEvent.Declared());
    EVENTS.put("LoadedFromFiles", new TableEvent.LoadedFromFiles(lsn(30), lsn(12)));
    EVENTS.put("Unmapped", new TableEvent.Unmapped(lsn(30)));
    EVENTS.put("Adopted", new TableEvent.Adopted(lsn(30)));
    EVENTS.put("SourceChanged", new TableEvent.SourceChanged());
    EVENTS.put("Retire", new TableEvent.Retire("REPLICAT R2"));
  }

  private static Lsn lsn(long value) {
    return new Lsn(value);
  }

  /** A dash is a step that is refused. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      useHeadersInDisplayName = true,
      textBlock =
          """
      event           | unproven   | needsLoad  | claimed    | loading     | catchingUp  | live       | retired
      Claimed         | LOADING    | LOADING    | LOADING    | LOADING     | -           | LOADING    | -
      SnapshotTaken   | -          | -          | LOADING    | -           | -           | -          | -
      Copied          | -          | -          | -          | CATCHING_UP | -           | -          | -
      Advanced        | -          | -          | -          | -           | CATCHING_UP | -          | -
      Merged          | -          | -          | -          | -           | LIVE        | -          | -
      Abandoned       | -          | -          | NEEDS_LOAD | NEEDS_LOAD  | NEEDS_LOAD  | -          | -
      RowsMissing     | NEEDS_LOAD | NEEDS_LOAD | LOADING    | LOADING     | NEEDS_LOAD  | NEEDS_LOAD | RETIRED
      Refilled        | LIVE       | LIVE       | LOADING    | LOADING     | -           | LIVE       | -
      Renamed         | UNPROVEN   | NEEDS_LOAD | NEEDS_LOAD | NEEDS_LOAD  | -           | LIVE       | RETIRED
      Doubted         | UNPROVEN   | NEEDS_LOAD | LOADING    | LOADING     | CATCHING_UP | UNPROVEN   | RETIRED
      Verified        | LIVE       | NEEDS_LOAD | LOADING    | LOADING     | CATCHING_UP | LIVE       | RETIRED
      Declared        | LIVE       | LIVE       | -          | -           | -           | LIVE       | -
      LoadedFromFiles | LIVE       | LIVE       | LOADING    | LOADING     | CATCHING_UP | LIVE       | RETIRED
      Unmapped        | UNPROVEN   | UNPROVEN   | LOADING    | LOADING     | CATCHING_UP | LIVE       | RETIRED
      Adopted         | UNPROVEN   | NEEDS_LOAD | -          | -           | -           | UNPROVEN   | -
      SourceChanged   | UNPROVEN   | NEEDS_LOAD | NEEDS_LOAD | NEEDS_LOAD  | NEEDS_LOAD  | LIVE       | RETIRED
          Retire          | RETIRED    | RETIRED    | RETIRED    | RETIRED     | RETIRED     | RETIRED    | RETIRED
      """)
  void eachEventInEachState(ArgumentsAccessor row) {
    assertThat(
            STATES.values().stream()
                .map(state -> Transitions.next(state, EVENTS.get(row.getString(0))))
                .map(next -> next == null ? "-" : next.name()))
        .containsExactlyElementsOf(row.toList().stream().skip(1).map(String::valueOf).toList());
  }

  @Test
  void theTableHasEveryStateAndEvent() {
    assertThat(EVENTS.values().stream().<Class<?>>map(Object::getClass))
        .containsExactlyInAnyOrder(TableEvent.class.getPermittedSubclasses());
    assertThat(STATES.values().stream().<Class<?>>map(Object::getClass))
        .containsOnly(TableState.class.getPermittedSubclasses());
  }

  @Test
  void noHistoryLowersAPositionOrLeavesRetiredAndEachStateIsStoredWhole() {
    Random random = new Random(1);
    List<TableEvent> events = List.copyOf(EVENTS.values());
    for (int history = 0; history < 2000; history++) {
      TableRecord record = TableRecord.initial(Samples.name("public.t"));
      for (int step = 0; step < 12; step++) {
        TableEvent event = events.get(random.nextInt(events.size()));
        if (event instanceof TableEvent.SourceChanged) {
          record = record.after(event);
          assertThat(record.state().from()).isEqualTo(Lsn.ZERO);
        } else if (Transitions.next(record.state(), event) != null) {
          TableRecord next = record.after(event);
          assertThat(next.state().from()).isGreaterThanOrEqualTo(record.state().from());
          assertThat(
                  record.state() instanceof TableState.Retired
                      && !next.state().equals(record.state()))
              .isFalse();
          assertThat(StoredTable.of(next).asRecordOf(next.target())).isEqualTo(next);
          record = next;
        }
      }
    }
  }

  @Test
  void whatALoadHasCoveredChangesNothing() {
    TableState loaded = new TableState.Live(lsn(20));
    assertThat(Transitions.next(loaded, new TableEvent.Doubted(lsn(19)))).isEqualTo(loaded);
    assertThat(
            Transitions.next(
                loaded, new TableEvent.RowsMissing(lsn(19), TableState.Cause.NOT_IN_TRAIL)))
        .isEqualTo(loaded);
  }

  @Test
  void aComparisonFromBeforeADiscardProvesNothing() {
    TableState doubted = new TableState.Unproven(Lsn.ZERO, lsn(20));
    assertThat(Transitions.next(doubted, new TableEvent.Verified(lsn(20)))).isEqualTo(doubted);
  }

  @Test
  void aTableMergesOnlyOnceItHasReachedTheReplicatAndKeepsTheDoubtsOfItsCursor() {
    assertThat(Transitions.next(STATES.get("catchingUp"), new TableEvent.Merged(lsn(21)))).isNull();
    assertThat(
            Transitions.next(
                new TableState.CatchingUp(lsn(20), lsn(18)), new TableEvent.Merged(lsn(20))))
        .isEqualTo(new TableState.Unproven(lsn(20), lsn(18)));
  }

  @Test
  void filesThatTheReplicatHasRunPastDoNotMendATable() {
    TableEvent late = new TableEvent.LoadedFromFiles(lsn(30), lsn(31));
    assertThat(Transitions.next(STATES.get("needsLoad"), late)).isEqualTo(STATES.get("needsLoad"));
    assertThat(Transitions.next(STATES.get("live"), late)).isInstanceOf(TableState.Unproven.class);
  }

  @Test
  void aRefusedStepNamesTheTableAndItsState() {
    assertThatThrownBy(
            () ->
                TableRecord.initial(Samples.name("public.t"))
                    .after(new TableEvent.Retire(null))
                    .after(new TableEvent.Declared()))
        .hasMessageContainingAll(Code.TABLE_STATE.id(), "public.t is RETIRED");
  }
}
