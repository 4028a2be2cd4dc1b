package io.pgtrail.target.postgres;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Event;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The records that are being applied, for finding a mapped change's origin again when it fails. */
final class OpenChunk {
  private final List<TrailRecord> records;
  private final Event.@Nullable Begin openAtStart;
  private @Nullable NavigableMap<TrailPosition, Event.Begin> transactions;

  OpenChunk(List<TrailRecord> records, Event.@Nullable Begin openAtStart) {
    this.records = records;
    this.openAtStart = openAtStart;
  }

  /** As it stands in the trail. */
  TrailRecord original(TrailRecord mapped) {
    return records.get(
        Collections.binarySearch(records, mapped, Comparator.comparing(TrailRecord::position)));
  }

  Event.Begin transactionOf(TrailRecord record) {
    if (transactions == null) {
      transactions = new TreeMap<>();
      for (TrailRecord each : records) {
        if (each.event() instanceof Event.Begin begin) {
          transactions.put(each.position(), begin);
        }
      }
    }
    Map.Entry<TrailPosition, Event.Begin> latest = transactions.floorEntry(record.position());
    return latest != null ? latest.getValue() : requireNonNull(openAtStart);
  }
}
