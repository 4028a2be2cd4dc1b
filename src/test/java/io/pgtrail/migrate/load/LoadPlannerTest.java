package io.pgtrail.migrate.load;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.mapping.Fidelity;
import io.pgtrail.model.Lsn;
import io.pgtrail.support.Samples;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LoadPlannerTest {
  private static final Map<String, TableState> STATES =
      Map.of(
          "unproven", TableState.initial(),
          "live", new TableState.Live(new Lsn(10)),
          "joined", new TableState.NeedsLoad(Lsn.ZERO, TableState.Cause.NOT_IN_TRAIL, new Lsn(5)),
          "failed", new TableState.NeedsLoad(Lsn.ZERO, TableState.Cause.LOAD_FAILED, new Lsn(10)),
          "failedLater",
              new TableState.NeedsLoad(Lsn.ZERO, TableState.Cause.LOAD_FAILED, new Lsn(20)),
          "rewritten", new TableState.NeedsLoad(Lsn.ZERO, TableState.Cause.REWRITTEN, new Lsn(5)),
          "retired", new TableState.Retired(Lsn.ZERO, null));

  private static TableRecord record(String state, TableRecord.Contents contents) {
    return new TableRecord(
        Samples.name("public.t"),
        STATES.get(state),
        List.of(),
        contents,
        TableRecord.Creating.NOTHING,
        List.of(),
        false);
  }

  /**
   * The table is missing, empty, has rows, or has rows and a second feeder. It is loaded beside one
   * in the state {@code beside}.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      useHeadersInDisplayName = true,
      textBlock =
          """
      order       | state     | contents       | table   | departures         | beside      | step
      REFUSE      | unproven  | FOREIGN        | missing |                    |             | COPY
      REFUSE      | unproven  | FOREIGN        | empty   |                    |             | COPY
      REFUSE      | unproven  | FOREIGN        | empty   | SHARED             |             | ADD
      REFUSE      | unproven  | OURS           | rows    |                    |             | REFUSE_ROWS
      REFUSE      | joined    | OURS           | rows    |                    |             | REFUSE_ROWS
      REFUSE      | live      | OURS           | rows    |                    |             | REFUSE_ROWS
      REFUSE      | live      | OURS           | rows    |                    | unproven    | SKIP
      REFUSE      | live      | OURS           | missing |                    | unproven    | COPY
      REFUSE      | failed    | TO_BE_REPLACED | rows    |                    |             | COPY
      REFUSE      | failed    | TO_BE_REPLACED | rows    | SHARED             |             | MERGE
      REFUSE      | failed    | OURS           | rows    |                    |             | MERGE
      REFUSE      | failed    | FOREIGN        | rows    | SHARED             |             | ADD
      REFUSE      | rewritten | OURS           | rows    |                    |             | MERGE
      KEEP_LOADED | unproven  | OURS           | rows    |                    |             | SKIP
      KEEP_LOADED | live      | OURS           | rows    |                    |             | SKIP
      KEEP_LOADED | unproven  | FOREIGN        | rows    |                    |             | REFUSE_ROWS
      REPLACE     | live      | OURS           | rows    |                    |             | COPY
      REPLACE     | live      | OURS           | rows    |                    | failed      | SKIP
      REPLACE     | live      | OURS           | rows    |                    | failedLater | COPY
      REPLACE     | live      | OURS           | rows    | KEEPS_DELETED_ROWS |             | MERGE
      REPLACE     | live      | OURS           | rows    | SHARED             |             | MERGE
      REPLACE     | unproven  | FOREIGN        | rows    | SHARED             |             | ADD
      REPLACE     | unproven  | FOREIGN        | rows    | HISTORY            |             | ADD
      REPLACE     | unproven  | OURS           | rows    | HISTORY            |             | LEAVE_HISTORY
      REPAIR      | live      | OURS           | rows    |                    | failed      | MERGE
      REPAIR      | unproven  | FOREIGN        | rows    | SHARED             |             | MERGE
      RELOAD      | rewritten | OURS           | empty   |                    |             | COPY
      REFUSE      | unproven  | FOREIGN        | rows    | NO_INSERTS         |             | SKIP
      REFUSE      | unproven  | FOREIGN        | missing | NO_INSERTS         |             | CREATE
      REFUSE      | unproven  | FOREIGN        | second  | SHARED             |             | REFUSE_SECOND_FEEDER
      REPAIR      | unproven  | FOREIGN        | second  | SHARED             |             | REFUSE_SECOND_FEEDER
      REPLACE     | unproven  | FOREIGN        | second  | SHARED             |             | TAKE_OVER
      REPLACE     | retired   | OURS           | rows    |                    |             | REFUSE_RETIRED
      """)
  void plans(
      LoadOrder.Existing order,
      String state,
      TableRecord.Contents contents,
      String table,
      Fidelity.Departure departure,
      String beside,
      LoadPlanner.Step step) {
    TableRecord record = record(state, contents);
    LoadPlanner planner =
        LoadPlanner.of(
            order,
            beside == null
                ? List.of(record)
                : List.of(record, record(beside, TableRecord.Contents.FOREIGN)));
    assertThat(
            planner.plan(
                new LoadPlanner.Facts(
                    record,
                    !table.equals("missing"),
                    table.matches("rows|second"),
                    departure == null ? Fidelity.MIRROR : new Fidelity(Set.of(departure)),
                    table.equals("second"))))
        .isEqualTo(step);
  }

  @Test
  void onlyAnOperatorsOrderRemovesRowsThatATruncateHasLeft() {
    Fidelity fidelity = new Fidelity(Set.of(Fidelity.Departure.KEEPS_TRUNCATED_ROWS));
    assertThat(LoadPlanner.keepsExtraRows(LoadOrder.Existing.RELOAD, fidelity)).isTrue();
    assertThat(LoadPlanner.keepsExtraRows(LoadOrder.Existing.REPAIR, fidelity)).isFalse();
  }
}
