package io.pgtrail.target.state;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.disk.Formats;
import io.pgtrail.target.state.TableState.Cause;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A table's record as every target stores it: the state's name and LSN, which an operator can read
 * as they are, and the details as JSON.
 */
public record StoredTable(String state, Lsn lsn, Details details) {
  public static final int VERSION = 2;

  /**
   * The rest of a record. What a state does not have is null.
   *
   * @param at the LSN that the state has besides its position
   */
  public record Details(
      int version,
      @Nullable Lsn at,
      @Nullable Cause cause,
      @Nullable String successor,
      List<RecordedSource> sources,
      TableRecord.Contents contents,
      TableRecord.Creating unfinished,
      List<Long> unvalidatedKeys,
      boolean hadUnloggedRows) {}

  public static StoredTable of(TableRecord record) {
    TableState state = record.state();
    Lsn at = null;
    Cause cause = null;
    if (state instanceof TableState.Unproven unproven) {
      at = unproven.doubtedAt();
    } else if (state instanceof TableState.CatchingUp catchingUp) {
      at = catchingUp.doubtedAt();
    } else if (state instanceof TableState.NeedsLoad needs) {
      at = needs.since();
      cause = needs.cause();
    } else if (state instanceof TableState.Loading loading) {
      at = loading.snapshot();
      cause = loading.onFailure();
    }
    return new StoredTable(
        state.name(),
        state.from(),
        new Details(
            VERSION,
            at,
            cause,
            state instanceof TableState.Retired retired ? retired.successor() : null,
            record.sources(),
            record.contents(),
            record.unfinished(),
            record.unvalidatedKeys(),
            record.hadUnloggedRows()));
  }

  public TableRecord asRecordOf(TableName target) {
    Lsn at = requireNonNullElse(details.at(), Lsn.ZERO);
    Cause cause = requireNonNullElse(details.cause(), Cause.LOAD_FAILED);
    TableState decoded =
        switch (state) {
          case "UNPROVEN" -> new TableState.Unproven(lsn, at);
          case "NEEDS_LOAD" -> new TableState.NeedsLoad(lsn, cause, at);
          case "LOADING" -> new TableState.Loading(lsn, details.at(), cause);
          case "CATCHING_UP" -> new TableState.CatchingUp(lsn, at);
          case "LIVE" -> new TableState.Live(lsn);
          case "RETIRED" -> new TableState.Retired(lsn, details.successor());
          default ->
              throw Formats.tooNew(
                  target + " has the state " + state + ", which this pgtrail does not know.");
        };
    return new TableRecord(
        target,
        decoded,
        details.sources(),
        details.contents(),
        details.unfinished(),
        details.unvalidatedKeys(),
        details.hadUnloggedRows());
  }
}
