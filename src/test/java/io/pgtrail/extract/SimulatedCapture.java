package io.pgtrail.extract;

import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.extract.slot.Confirmation;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.runtime.status.Progress;
import io.pgtrail.trail.TrailSet;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;

/**
 * The product's {@link CaptureLoop}, for one connection from a {@link ScriptedSource} to one trail.
 */
public final class SimulatedCapture {
  /** This host's clock is ahead of the source's by this much, so that a test notices a mix-up. */
  static final Duration CLOCK_SKEW = Duration.ofHours(1);

  final Progress progress = new Progress(null);
  final List<SequenceValue> movedSequences = new ArrayList<>();
  Executor sampler = Runnable::run;
  private final CaptureLoop loop;

  public SimulatedCapture(ScriptedSource source, TrailSet trails) {
    this(source, trails, Confirmation.CAPTURED);
  }

  SimulatedCapture(ScriptedSource source, TrailSet trails, Confirmation confirmation) {
    InstantSource time = () -> source.now().plus(CLOCK_SKEW);
    loop =
        new CaptureLoop(
            source,
            trails,
            new OneTableWriter(trails, progress.changeCounters()),
            new Heartbeats(
                source::sample,
                time.withZone(ZoneOffset.UTC),
                sampling -> sampler.execute(sampling)),
            confirmation,
            decoded -> takeSequences(),
            source::timeline,
            progress,
            () -> Duration.between(ScriptedSource.START, source.now()).toNanos());
  }

  public void step() throws IOException, SQLException {
    loop.step();
  }

  private List<SequenceValue> takeSequences() {
    List<SequenceValue> taken = List.copyOf(movedSequences);
    movedSequences.clear();
    return taken;
  }

  /**
   * Knows the scripted source's table without a catalog. Like the product, it leaves out empty
   * transactions.
   */
  private static final class OneTableWriter implements TransactionWriter {
    private final TrailSet trails;
    private final ChangeCounters.Counter counter;
    private Event.Begin open;
    private boolean hasRows;

    OneTableWriter(TrailSet trails, ChangeCounters counters) {
      this.trails = trails;
      counter =
          counters.counter(
              new ChangeCounters.Flow(
                  "aa", ScriptedSource.TABLE.name(), ScriptedSource.TABLE.name()));
    }

    @Override
    public boolean inTransaction() {
      return open != null;
    }

    @Override
    public void begin(SourceMessage.Begin begin) {
      open = new Event.Begin(begin.xid(), begin.commitLsn(), begin.commitTime(), "");
      hasRows = false;
    }

    @Override
    public void content(SourceMessage message) throws IOException {
      if (!(message instanceof SourceMessage.Change change)) {
        throw new Fault(Code.TABLE_UNKNOWN, "Only row changes are known here.", "");
      }
      if (!hasRows) {
        trails.append(0, open);
        hasRows = true;
      }
      trails.append(
          0, new RowChange(change.kind(), ScriptedSource.TABLE, change.before(), change.after()));
      counter.count(change.kind());
    }

    @Override
    public boolean commit(SourceMessage.Commit commit) throws IOException {
      open = null;
      if (hasRows) {
        trails.append(0, new Event.Commit(commit.endLsn()));
      }
      return hasRows;
    }

    @Override
    public boolean heartbeat(Event.Heartbeat heartbeat) throws IOException {
      trails.append(0, heartbeat);
      return true;
    }

    @Override
    public void sequences(List<SequenceValue> values, Event.Heartbeat at) throws IOException {
      trails.append(0, new Event.Begin(0, at.lsn(), at.sourceTime(), ""));
      trails.append(0, new Event.Sequences(values));
      trails.append(0, new Event.Commit(at.lsn()));
    }
  }
}
