package io.pgtrail.pump;

import io.pgtrail.config.RemoteHost;
import io.pgtrail.mapping.Distributor;
import io.pgtrail.mapping.Outputs;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.StartPoint;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailPosition;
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
  private final GroupRun run;
  private final List<TrailDestination> links = new ArrayList<>();

  /** For each, the last place that it was told to sync, or had reached when it was opened. */
  private final List<Wire.Reached> told = new ArrayList<>();

  private Duration longestSilence = Duration.ofSeconds(5);

  private TrailDestinations(GroupRun run) {
    this.run = run;
  }

  static TrailDestinations open(
      GroupRun run, Outputs outputs, TrailHeader input, RemoteTrail.Traffic traffic)
      throws IOException {
    TrailDestinations all = new TrailDestinations(run);
    try {
      for (Group.Output output : outputs.trails()) {
        TrailDestination link =
            output.remote()
                ? all.connect(outputs.hostOf(all.links.size()), output, input, traffic)
                : ReceivedTrail.open(
                    run.home(), output, input.source(), input.incarnation(), run.notices());
        all.links.add(link);
        all.told.add(link.durable());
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
    longestSilence = Collections.min(List.of(longestSilence, host.timeout().dividedBy(4)));
    return RemoteTrail.open(
        host,
        new Pairing(run.home()).tokenFor(host),
        secret ->
            new Wire.Hello(
                Wire.VERSION,
                secret,
                run.group().name().value(),
                output,
                input.source(),
                input.incarnation(),
                host.compress()),
        traffic);
  }

  /** How often each must hear from us, so that its answer shows it to be alive. */
  Duration longestSilence() {
    return longestSilence;
  }

  /** Where to read from. A trail that has lost what it once acknowledged cannot be continued. */
  TrailPosition start(TrailPosition retentionMark, @Nullable StartPoint order) throws IOException {
    for (int i = 0; i < links.size(); i++) {
      if (told.get(i).position().isBefore(retentionMark)) {
        throw new Fault(
            Code.TRAIL_MISMATCH,
            "Trail "
                + run.group().outputs().get(i).path()
                + " has lost changes that it had acknowledged: it was removed, restored from a backup, or RMTHOST names another host.",
            "Put it back. Or DELETE "
                + run.group().title()
                + ", add it again with a new trail, and copy the tables afresh.");
      }
    }
    TrailPosition ordered = order == null ? null : order.position();
    return ordered != null && slowest().isBefore(ordered) ? ordered : slowest();
  }

  void withholdWhatTheyHave(TrailPosition next, Distributor distributor) {
    for (int i = 0; i < links.size(); i++) {
      distributor.withhold(i, next.isBefore(told.get(i).position()));
    }
  }

  void append(int output, Event event) throws IOException {
    links.get(output).append(event);
  }

  void sync(Lsn lsn, TrailPosition position) throws IOException {
    told.replaceAll(
        last ->
            last.position().isBefore(position)
                ? new Wire.Reached(Wire.VERSION, lsn, position, last.end())
                : last);
    repeatSync();
  }

  /** A place that a trail has already changes nothing there, so this is safe at any time. */
  void repeatSync() throws IOException {
    for (int i = 0; i < links.size(); i++) {
      links.get(i).sync(told.get(i).lsn(), told.get(i).position());
    }
  }

  void rollOver() throws IOException {
    for (TrailDestination link : links) {
      link.rollOver();
    }
  }

  /** How far into the input all of them are durable. */
  TrailPosition slowest() throws IOException {
    return Collections.min(durable(Wire.Reached::position));
  }

  List<TrailPosition> ends() throws IOException {
    return durable(Wire.Reached::end);
  }

  private List<TrailPosition> durable(Function<Wire.Reached, TrailPosition> which)
      throws IOException {
    List<TrailPosition> positions = new ArrayList<>();
    for (TrailDestination link : links) {
      positions.add(which.apply(link.durable()));
    }
    return positions;
  }

  @Override
  public void close() throws IOException {
    for (TrailDestination link : links) {
      link.close();
    }
  }
}
