package io.pgtrail.pump;

import io.pgtrail.config.RemoteHost;
import io.pgtrail.mapping.Distributor;
import io.pgtrail.mapping.Outputs;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.home.StartPoint;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.encryption.Encryption;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** All trails of a pump, for one session. */
final class TrailDestinations implements Closeable {
  private final Home home;
  private final Group group;
  private final Encryption encryption;
  private final List<TrailDestination> destinations = new ArrayList<>();

  /**
   * For each destination, the last position that it was asked to sync, or had reached when it was
   * opened.
   */
  private final List<Wire.Reached> requested = new ArrayList<>();

  private Duration keepaliveInterval = Duration.ofSeconds(5);

  private TrailDestinations(Home home, Group group, Encryption encryption) {
    this.encryption = encryption;
    this.home = home;
    this.group = group;
  }

  static TrailDestinations open(
      Home home,
      Group group,
      Outputs outputs,
      TrailHeader input,
      RemoteTrail.Traffic traffic,
      Notices notices)
      throws IOException {
    TrailDestinations all =
        new TrailDestinations(home, group, outputs.encryption(input.encryption()));
    try {
      for (Group.Output output : outputs.trails()) {
        TrailDestination destination =
            output.remote()
                ? all.connect(outputs.hostOf(all.destinations.size()), output, input, traffic)
                : ReceivedTrail.open(
                    home, output, all.encryption, input.source(), input.incarnation(), notices);
        all.destinations.add(destination);
        all.requested.add(destination.durable());
      }
      return all;
    } catch (IOException | RuntimeException e) {
      all.close();
      throw e;
    }
  }

  private TrailDestination connect(
      RemoteHost host, Group.Output output, TrailHeader input, RemoteTrail.Traffic traffic)
      throws IOException {
    keepaliveInterval = Collections.min(List.of(keepaliveInterval, host.timeout().dividedBy(4)));
    return RemoteTrail.open(
        host,
        new Pairing(home).tokenFor(host),
        secret ->
            new Wire.Hello(
                encryption == Encryption.NONE ? Wire.VERSION : Wire.ENCRYPTING_VERSION,
                secret,
                group.name().value(),
                output,
                input.source(),
                input.incarnation(),
                host.compress(),
                encryption),
        traffic);
  }

  Encryption encryption() {
    return encryption;
  }

  /**
   * Returns how often each Manager must be sent a sync, so that an idle connection does not time
   * out.
   */
  Duration keepaliveInterval() {
    return keepaliveInterval;
  }

  /**
   * Returns where the pump resumes reading. It fails if a trail has lost what it acknowledged,
   * since the input for that may have been purged.
   */
  TrailPosition start(TrailPosition retentionMark, @Nullable StartPoint startPoint)
      throws IOException {
    for (int i = 0; i < destinations.size(); i++) {
      if (requested.get(i).position().isBefore(retentionMark)) {
        throw new Fault(
            Code.TRAIL_MISMATCH,
            "Trail %s has lost changes that it had acknowledged: it was removed, restored from a backup, or RMTHOST names another host."
                .formatted(group.outputs().get(i).path()),
            "Put it back. Or DELETE %s, add it again with a new trail, and copy the tables afresh."
                .formatted(group.title()));
      }
    }
    TrailPosition startPosition = startPoint == null ? null : startPoint.position();
    return startPosition != null && slowest().isBefore(startPosition) ? startPosition : slowest();
  }

  void withholdDuplicates(TrailPosition next, Distributor distributor) {
    for (int i = 0; i < destinations.size(); i++) {
      distributor.withhold(i, next.isBefore(requested.get(i).position()));
    }
  }

  void append(int output, Event event) throws IOException {
    destinations.get(output).append(event);
  }

  void sync(Lsn lsn, TrailPosition position) throws IOException {
    requested.replaceAll(
        last ->
            last.position().isBefore(position)
                ? new Wire.Reached(Wire.VERSION, lsn, position, last.end())
                : last);
    repeatSync();
  }

  /**
   * Repeats the last sync, as a keepalive. A trail ignores a position that it has, so this is safe
   * inside a transaction.
   */
  void repeatSync() throws IOException {
    for (int i = 0; i < destinations.size(); i++) {
      destinations.get(i).sync(requested.get(i).lsn(), requested.get(i).position());
    }
  }

  void rollOver() throws IOException {
    for (TrailDestination destination : destinations) {
      destination.rollOver();
    }
  }

  /** Returns the position in the input up to which all destinations are durable. */
  TrailPosition slowest() throws IOException {
    return Collections.min(durable(Wire.Reached::position));
  }

  List<TrailPosition> ends() throws IOException {
    return durable(Wire.Reached::end);
  }

  private List<TrailPosition> durable(Function<Wire.Reached, TrailPosition> which)
      throws IOException {
    List<TrailPosition> positions = new ArrayList<>();
    for (TrailDestination destination : destinations) {
      positions.add(which.apply(destination.durable()));
    }
    return positions;
  }

  @Override
  public void close() throws IOException {
    for (TrailDestination destination : destinations) {
      destination.close();
    }
  }
}
