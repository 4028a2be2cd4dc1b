package io.pgtrail.extract.slot;

import static java.util.stream.Collectors.toCollection;

import io.pgtrail.model.Lsn;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReaders;
import io.pgtrail.trail.TrailSet;
import io.pgtrail.trail.WriteCheckpoint;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * CONFIRMAPPLIED: confirms a heartbeat once every reader of every trail is durably past it, so that
 * the slot still has whatever a lost trail had not delivered. It stores nothing. After a start, the
 * slot waits until the readers reach a new heartbeat.
 */
public final class AppliedConfirmation implements Confirmation {
  /** Past this, every other heartbeat is forgotten, so that a reader may stand for any time. */
  private static final int MAX_WAITING = 4096;

  /** A heartbeat, and where the trails ended after it. */
  private record Waiting(Lsn lsn, Map<UUID, TrailPosition> ends) {}

  private final List<TrailSet.Output> trails;
  private List<Waiting> waiting = new ArrayList<>();
  private @Nullable Lsn heartbeat;

  public AppliedConfirmation(List<TrailSet.Output> trails) {
    this.trails = trails;
  }

  @Override
  public void heartbeat(Lsn lsn) {
    heartbeat = lsn;
  }

  @Override
  public @Nullable Lsn upTo(WriteCheckpoint durable) throws IOException {
    if (heartbeat == null) {
      return null;
    }
    waiting.add(new Waiting(heartbeat, durable.ends()));
    heartbeat = null;
    Map<UUID, TrailPosition> slowest = new HashMap<>();
    for (TrailSet.Output output : trails) {
      slowest.put(
          output.incarnation(),
          TrailReaders.all(output.trail()).values().stream()
              .min(Comparator.naturalOrder())
              .orElse(TrailPosition.START));
    }
    int passed = (int) waiting.stream().takeWhile(each -> hasPassed(slowest, each)).count();
    Lsn lsn = passed == 0 ? null : waiting.get(passed - 1).lsn();
    waiting.subList(0, passed).clear();
    if (waiting.size() > MAX_WAITING) {
      waiting =
          IntStream.range(0, waiting.size() / 2)
              .mapToObj(place -> waiting.get(2 * place + 1))
              .collect(toCollection(ArrayList::new));
    }
    return lsn;
  }

  private static boolean hasPassed(Map<UUID, TrailPosition> readers, Waiting heartbeat) {
    return heartbeat.ends().entrySet().stream()
        .noneMatch(
            end ->
                readers.getOrDefault(end.getKey(), TrailPosition.START).isBefore(end.getValue()));
  }
}
