package io.pgtrail.target.postgres;

import static java.util.Objects.requireNonNull;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.Hold;
import io.pgtrail.target.Sink;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A load's cursor, which applies to the tables that are CATCHING_UP what the Replicat has passed
 * over. Its place is the LSN in their states, which commits with the rows. It never passes the
 * Replicat, so the tables have the structure that each change expects. They go LIVE under the
 * checkpoint's lock, in the commit that takes their LSN to the checkpoint.
 */
public final class CatchUpSink implements Sink {
  /** This near, it keeps the Replicat waiting for a batch, or it might chase it for ever. */
  private static final long NEAR_BYTES = 64L << 20;

  private record Feed(Control control, Planner planner, RowApplier rows) {}

  private final ApplySession session;
  private final PostgresSink.Settings settings;
  private final StallWatch stalls;
  private @Nullable Feed feed;

  /** The Replicat's checkpoint, while a batch is open. */
  private @Nullable Lsn limit;

  private @Nullable EvalContext open;
  private boolean inImages;
  private boolean isNear = true;
  private boolean statesAreStale;
  private boolean hasMerged;

  private CatchUpSink(ApplySession session, PostgresSink.Settings settings) throws SQLException {
    this.session = session;
    this.settings = settings;
    this.stalls = new StallWatch(session, settings.run());
  }

  public static CatchUpSink open(PostgresSink.Settings settings) {
    return PostgresSink.open(settings, "load", 1, session -> new CatchUpSink(session, settings));
  }

  @Override
  public @Nullable Checkpoint resume(SourceId source) throws IOException {
    TableMap map = settings.map(source);
    Control control =
        new Control(
            session.connection(), settings.checkpoints(), source, settings.run().group().name());
    Planner planner = new Planner(map, session);
    feed =
        new Feed(
            control,
            planner,
            new RowApplier(
                session,
                map,
                planner,
                control.records(),
                (table, target) -> appliesFrom(target),
                settings));
    stalls.watching(
        "read the checkpoint",
        () -> {
          Lsn checkpoint = control.lock();
          control.records().reload();
          advance(Lsn.ZERO, checkpoint);
          session.commit(Lsn.ZERO);
          hasMerged = catchingUp().isEmpty();
          return true;
        });
    return null;
  }

  private StateTable records() {
    return requireNonNull(feed).control().records();
  }

  private List<TableName> catchingUp() {
    return records().states().where(TableState.CatchingUp.class::isInstance);
  }

  private @Nullable Lsn appliesFrom(TableName target) {
    return records().states().stateOf(target) instanceof TableState.CatchingUp state
        ? state.from()
        : null;
  }

  /**
   * With the Replicat's {@code checkpoint}, whose lock the batch has, those that have reached it
   * are merged.
   */
  private void advance(Lsn lsn, @Nullable Lsn checkpoint) throws SQLException {
    List<TableName> tables = catchingUp();
    records()
        .update(
            tables,
            record -> {
              if (!(record.state() instanceof TableState.CatchingUp)) {
                return record;
              }
              TableRecord advanced = record.after(new TableEvent.Advanced(lsn));
              return checkpoint == null || advanced.state().from().isBefore(checkpoint)
                  ? advanced
                  : advanced.after(new TableEvent.Merged(checkpoint));
            });
    statesAreStale |= catchingUp().size() != tables.size();
  }

  private Lsn openBatch() throws SQLException {
    if (limit == null) {
      Control control = requireNonNull(feed).control();
      if (!isNear) {
        settings.checkpoints().sign(session.connection());
      }
      limit = isNear ? control.lock() : control.applied();
      if (statesAreStale) {
        records().reload();
        requireNonNull(feed).rows().forgetTargets();
        statesAreStale = false;
      }
      session.deferConstraints();
    }
    return requireNonNull(limit);
  }

  @Override
  public Hold hold() {
    return new Hold(
        limit != null ? limit : stalls.watching("lock the checkpoint", this::openBatch),
        "The Replicat.");
  }

  @Override
  public void apply(List<TrailRecord> chunk) {
    RowApplier rows = requireNonNull(feed).rows();
    stalls.watching(
        "apply changes",
        () -> {
          openBatch();
          rows.beginChunk(chunk, open == null ? null : open.transaction());
          try {
            for (TrailRecord record : chunk) {
              apply(record, rows);
            }
            rows.finishChunk(chunk, null);
          } catch (RightNeeded needed) {
            throw needed.explain(session);
          } finally {
            rows.releaseChunk();
          }
          return true;
        });
  }

  private void apply(TrailRecord record, RowApplier rows) throws SQLException {
    Event event = record.event();
    if (event instanceof Event.Begin begin) {
      open = new EvalContext(begin);
      inImages = false;
    } else if (event instanceof Event.Truncate || (event instanceof RowChange && !inImages)) {
      rows.apply(record, requireNonNull(open));
    } else if (event instanceof Event.Snapshot || event instanceof Event.NeedsLoad) {
      inImages = event instanceof Event.Snapshot images && !images.complete();
      missRowsOf(event.tables().get(0), rows);
    }
  }

  /** Only the Replicat could place rows that have come with DDL, or without any. */
  private void missRowsOf(TableDefinition table, RowApplier rows) throws SQLException {
    List<TableName> targets =
        requireNonNull(feed).planner().routes(table, unused -> false).stream()
            .map(TableMap.Route::target)
            .filter(target -> appliesFrom(target) != null)
            .toList();
    if (!targets.isEmpty()) {
      rows.flush();
      records()
          .apply(
              targets,
              new TableEvent.RowsMissing(
                  requireNonNull(open).transaction().commitLsn(), TableState.Cause.LOAD_FAILED));
      rows.forgetTargets();
    }
  }

  @Override
  public void divert(ChangeFailure failure) {
    requireNonNull(feed).rows().divert(failure);
  }

  @Override
  public void doubt(@Nullable TableDefinition table, Lsn commit) {
    throw new UnsupportedOperationException(
        "A load's cursor takes no orders to pass changes over.");
  }

  @Override
  public boolean isFinished() {
    return hasMerged;
  }

  @Override
  public void commit(Checkpoint next) throws IOException {
    settings.discards().close();
    stalls.watching(
        "commit",
        () -> {
          Lsn checkpoint = openBatch();
          advance(next.lsn(), isNear ? checkpoint : null);
          requireNonNull(feed).rows().endBatch();
          session.commit(next.lsn());
          hasMerged = catchingUp().isEmpty();
          isNear = checkpoint.value() - next.lsn().value() < NEAR_BYTES;
          limit = null;
          return true;
        });
  }

  @Override
  public void rollBack() throws IOException {
    limit = null;
    statesAreStale = true;
    settings.discards().rollBack();
    requireNonNull(feed).rows().endBatch();
    stalls.watching(
        "roll back",
        () -> {
          session.connection().rollback();
          return true;
        });
  }

  @Override
  public void close() throws IOException {
    stalls.close();
    session.close();
    settings.discards().rollBack();
  }
}
