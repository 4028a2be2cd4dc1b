package io.pgtrail.pump;

import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.SourceId;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailSet;
import io.pgtrail.trail.WriteCheckpoint;
import io.pgtrail.trail.encryption.Encryption;
import java.io.IOException;
import java.util.List;
import java.util.UUID;

/**
 * A trail that a pump fills, in this home.
 *
 * <p>Its checkpoint lies beside it, and says in one atomic record where it ends and how far into
 * the pump's own trail that is. Opening cuts off whatever a crash or a lost connection left past
 * that record, and the pump goes on from there, so nothing is lost or doubled. One thread owns it.
 */
final class ReceivedTrail implements TrailDestination {
  private final TrailSet trails;
  private final UUID upstream;

  private ReceivedTrail(TrailSet trails, UUID upstream) {
    this.trails = trails;
    this.upstream = upstream;
  }

  static ReceivedTrail open(
      Home home,
      Group.Output output,
      Encryption encryption,
      SourceId source,
      UUID upstream,
      Notices notices)
      throws IOException {
    Trail trail = home.trail(output.path());
    WriteCheckpoint found = WriteCheckpoint.read(trail.checkpointFile());
    if (found != null && !found.ends().containsKey(output.incarnation())) {
      if (!trail.sequences().isEmpty()) {
        throw new Fault(
            Code.TRAIL_IN_USE,
            "Trail " + trail + " belongs to another pump, or to one that was deleted.",
            "Choose another name, or remove its files once no Replicat needs them.");
      }
      trail.clearEnd();
    } else if (found != null
        && found.upstream() != null
        && !found.upstream().incarnation().equals(upstream)) {
      throw new Fault(
          Code.TRAIL_MISMATCH,
          "Trail %s was filled from another trail than the one that the pump reads now, which was begun anew."
              .formatted(trail),
          "DELETE the pump, and add it again with a new trail.");
    }
    return new ReceivedTrail(
        TrailSet.open(
            trail.checkpointFile(),
            source,
            Lsn.ZERO,
            0,
            List.of(output.in(home, encryption)),
            notices),
        upstream);
  }

  @Override
  public Wire.Reached durable() {
    WriteCheckpoint checkpoint = trails.durable();
    return new Wire.Reached(
        Wire.VERSION,
        checkpoint.lsn(),
        checkpoint.upstream() == null ? TrailPosition.START : checkpoint.upstream().position(),
        checkpoint.ends().values().iterator().next());
  }

  @Override
  public void append(Event event) throws IOException {
    if (event instanceof Event.Begin begin && trails.hasPassed(begin.commitLsn())) {
      throw new IllegalArgumentException("a transaction came that the trail has already");
    }
    trails.append(0, event);
  }

  @Override
  public void sync(Lsn lsn, TrailPosition position) throws IOException {
    if (!position.equals(durable().position())) {
      trails.makeDurable(lsn, new WriteCheckpoint.UpstreamState(upstream, position));
    }
  }

  @Override
  public void rollOver() {
    trails.rollOver();
  }

  @Override
  public void close() throws IOException {
    trails.close();
  }
}
