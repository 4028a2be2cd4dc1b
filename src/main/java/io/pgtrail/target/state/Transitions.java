package io.pgtrail.target.state;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Lsn;
import io.pgtrail.target.state.TableState.CatchingUp;
import io.pgtrail.target.state.TableState.Cause;
import io.pgtrail.target.state.TableState.Live;
import io.pgtrail.target.state.TableState.Loading;
import io.pgtrail.target.state.TableState.NeedsLoad;
import io.pgtrail.target.state.TableState.Retired;
import io.pgtrail.target.state.TableState.Unproven;
import org.jspecify.annotations.Nullable;

/**
 * The one function from a table's state and an event to its next state. Only a new source lowers a
 * state's {@code from}, and no step leaves RETIRED.
 */
public final class Transitions {
  private Transitions() {}

  /** Returns null if the state forbids the event, and the same state if it ignores the event. */
  public static @Nullable TableState next(TableState state, TableEvent event) {
    if (event instanceof TableEvent.SourceChanged) {
      return withoutPositions(state);
    }
    if (state instanceof Retired retired) {
      return isInformational(event) || event instanceof TableEvent.Retire ? retired : null;
    }
    if (event instanceof TableEvent.Retire retire) {
      return new Retired(state.from(), retire.successor());
    }
    if (state instanceof Loading loading) {
      return fromLoading(loading, event);
    }
    if (state instanceof CatchingUp catchingUp) {
      return fromCatchingUp(catchingUp, event);
    }
    return state instanceof NeedsLoad needs
        ? fromNeedsLoad(needs, event)
        : fromStreaming(state, event);
  }

  private static TableState withoutPositions(TableState state) {
    if (state instanceof Retired retired) {
      return new Retired(Lsn.ZERO, retired.successor());
    }
    if (state.streams()) {
      return state instanceof Live ? new Live(Lsn.ZERO) : TableState.initial();
    }
    return new NeedsLoad(
        Lsn.ZERO, state instanceof NeedsLoad needs ? needs.cause() : Cause.LOAD_FAILED, Lsn.ZERO);
  }

  private static @Nullable TableState fromStreaming(TableState state, TableEvent event) {
    Lsn from = state.from();
    Lsn doubtedAt = state instanceof Unproven unproven ? unproven.doubtedAt() : Lsn.ZERO;
    if (event instanceof TableEvent.Claimed) {
      return new Loading(from, null, Cause.LOAD_FAILED);
    }
    if (event instanceof TableEvent.RowsMissing missing) {
      return missing.commit().isBefore(from)
          ? state
          : new NeedsLoad(from, missing.cause(), missing.commit());
    }
    if (event instanceof TableEvent.Refilled || event instanceof TableEvent.Declared) {
      return new Live(from);
    }
    if (event instanceof TableEvent.Doubted doubted) {
      return doubted.commit().isBefore(from)
          ? state
          : new Unproven(from, doubted.commit().max(doubtedAt));
    }
    if (event instanceof TableEvent.Renamed renamed) {
      return state instanceof Live ? state : new Unproven(from, renamed.commit().max(doubtedAt));
    }
    if (event instanceof TableEvent.Verified verified) {
      return doubtedAt.isBefore(verified.snapshot()) ? new Live(from) : state;
    }
    if (event instanceof TableEvent.LoadedFromFiles files) {
      if (!from.isBefore(files.snapshot())) {
        return state;
      }
      return files.checkpoint().isAfter(files.snapshot())
          ? new Unproven(files.snapshot(), files.checkpoint())
          : new Live(files.snapshot());
    }
    if (event instanceof TableEvent.Adopted adopted) {
      return new Unproven(adopted.checkpoint().max(from), adopted.checkpoint().max(doubtedAt));
    }
    return event instanceof TableEvent.Unmapped ? state : null;
  }

  private static @Nullable TableState fromNeedsLoad(NeedsLoad state, TableEvent event) {
    if (event instanceof TableEvent.Claimed) {
      return new Loading(
          state.from(),
          null,
          state.cause() == Cause.REWRITTEN ? Cause.REWRITTEN : Cause.LOAD_FAILED);
    }
    if (event instanceof TableEvent.Refilled || event instanceof TableEvent.Declared) {
      return new Live(state.from());
    }
    if (event instanceof TableEvent.LoadedFromFiles files) {
      // Past the files' snapshot, the Replicat has passed over changes that the files do not have.
      return state.from().isBefore(files.snapshot())
              && !files.checkpoint().isAfter(files.snapshot())
          ? new Live(files.snapshot())
          : state;
    }
    if (event instanceof TableEvent.Unmapped unmapped) {
      return state.since().isBefore(unmapped.lsn())
          ? new Unproven(unmapped.lsn().max(state.from()), unmapped.lsn())
          : state;
    }
    return isInformational(event) || event instanceof TableEvent.Adopted ? state : null;
  }

  private static @Nullable TableState fromLoading(Loading state, TableEvent event) {
    if (event instanceof TableEvent.Claimed) {
      return new Loading(state.from(), null, state.onFailure());
    }
    if (event instanceof TableEvent.SnapshotTaken taken) {
      return state.snapshot() == null
          ? new Loading(state.from(), taken.snapshot(), state.onFailure())
          : null;
    }
    if (event instanceof TableEvent.Copied copied) {
      return copied.snapshot().equals(state.snapshot())
          ? new CatchingUp(copied.snapshot().max(state.from()), Lsn.ZERO)
          : null;
    }
    if (event instanceof TableEvent.Abandoned || event instanceof TableEvent.Renamed) {
      return new NeedsLoad(
          state.from(), state.onFailure(), requireNonNullElse(state.snapshot(), Lsn.ZERO));
    }
    // The snapshot has what came before it, and the load's cursor meets what came after.
    return isInformational(event) || event instanceof TableEvent.Refilled ? state : null;
  }

  private static @Nullable TableState fromCatchingUp(CatchingUp state, TableEvent event) {
    Lsn from = state.from();
    if (event instanceof TableEvent.Advanced advanced) {
      return new CatchingUp(advanced.lsn().max(from), state.doubtedAt());
    }
    if (event instanceof TableEvent.Merged merged) {
      if (from.isBefore(merged.checkpoint())) {
        return null;
      }
      return state.doubtedAt().equals(Lsn.ZERO)
          ? new Live(from)
          : new Unproven(from, state.doubtedAt());
    }
    if (event instanceof TableEvent.Abandoned) {
      return new NeedsLoad(from, Cause.LOAD_FAILED, from);
    }
    if (event instanceof TableEvent.RowsMissing missing && !missing.commit().isBefore(from)) {
      return new NeedsLoad(from, missing.cause(), missing.commit());
    }
    if (event instanceof TableEvent.Doubted doubted && !doubted.commit().isBefore(from)) {
      return new CatchingUp(from, doubted.commit());
    }
    return isInformational(event) && !(event instanceof TableEvent.Renamed) ? state : null;
  }

  /** These events only report a fact, so a state that has no use for one ignores it. */
  private static boolean isInformational(TableEvent event) {
    return event instanceof TableEvent.RowsMissing
        || event instanceof TableEvent.Doubted
        || event instanceof TableEvent.Renamed
        || event instanceof TableEvent.Verified
        || event instanceof TableEvent.LoadedFromFiles
        || event instanceof TableEvent.Unmapped;
  }
}
