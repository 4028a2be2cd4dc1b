package io.pgtrail.trail;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.SourceId;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.disk.TwinRecordFile;
import io.pgtrail.trail.encryption.Encryption;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The trails that one group writes, and the checkpoint that they share.
 *
 * <p>{@link #makeDurable} syncs the trails, then the checkpoint, and only then shows the new ends
 * to readers; the caller confirms to the source after that. A crash at any point leaves the old
 * checkpoint or the new one, with all its data on disk, and opening cuts off whatever lies past it.
 * File locks keep out other writers. One thread owns the set, and closes it after any IOException.
 */
public final class TrailSet implements Closeable {
  /** The checkpoint record has room for the ends of this many trails. */
  public static final int MAX_TRAILS = 128;

  /** Readers may begin on an open transaction once it is this large. */
  private static final long LARGE_TRANSACTION_BYTES = 4 << 20;

  /** A trail to write. */
  public record Output(
      Trail trail, UUID incarnation, long maxFileBytes, int firstSequence, Encryption encryption) {}

  private final List<Output> outputs;
  private final List<TrailWriter> writers = new ArrayList<>();
  private final List<TwinRecordFile> announcements = new ArrayList<>();
  private final Map<UUID, TwinRecordFile> writtenEnds = new HashMap<>();
  private final Deque<Closeable> resources;
  private final TwinRecordFile checkpointFile;
  private WriteCheckpoint durable;

  /** Whether a new source has been appended since the checkpoint, so that the LSN may go back. */
  private boolean hasNewSource;

  private TrailSet(
      Path file,
      WriteCheckpoint initial,
      SourceId source,
      List<Output> outputs,
      Deque<Closeable> resources,
      Notices notices)
      throws IOException {
    this.outputs = outputs;
    this.resources = resources;
    for (Output output : outputs) {
      resources.push(lock(output.trail()));
    }
    WriteCheckpoint found = requireNonNullElse(WriteCheckpoint.read(file), initial);
    Map<UUID, TrailPosition> ends = new LinkedHashMap<>();
    for (Output output : outputs) {
      TrailPosition end = found.ends().get(output.incarnation());
      if (end != null) {
        requireNothingAnnouncedPast(end, output, file);
      }
      TrailWriter writer =
          end == null
              ? TrailWriter.create(output, source)
              : TrailWriter.recover(output, end, notices);
      resources.push(writer);
      writers.add(writer);
      writer.leaveIfDiskIsFull(found.lsn());
      ends.put(output.incarnation(), writer.sync());
    }
    durable =
        new WriteCheckpoint(
            found.generation() + 1, found.lsn(), found.timeline(), ends, found.upstream());
    checkpointFile = TwinRecordFile.open(file, WriteCheckpoint.MAGIC, durable.encode());
    resources.push(checkpointFile);
    record(durable);
    for (Output output : outputs) {
      TwinRecordFile announcement = durableEnd(output).openFile(output.trail());
      resources.push(announcement);
      announcements.add(announcement);
    }
    announce();
  }

  /**
   * Locks and recovers the trails. Without a checkpoint file, the group starts at the given LSN.
   */
  public static TrailSet open(
      Path checkpointFile,
      SourceId source,
      Lsn startLsn,
      int startTimeline,
      List<Output> outputs,
      Notices notices)
      throws IOException {
    Deque<Closeable> resources = new ArrayDeque<>();
    try {
      WriteCheckpoint initial = new WriteCheckpoint(0, startLsn, startTimeline, Map.of(), null);
      return new TrailSet(checkpointFile, initial, source, outputs, resources, notices);
    } catch (IOException | RuntimeException e) {
      closeAll(resources);
      throw e;
    }
  }

  private static ExclusiveLock lock(Trail trail) throws IOException {
    Path file = trail.companion("lock");
    ExclusiveLock lock = ExclusiveLock.tryAcquire(file);
    if (lock == null) {
      long holder = ExclusiveLock.holder(file).orElse(0);
      throw new Fault(
          Code.TRAIL_IN_USE,
          "Trail " + trail + " is being written by process " + holder + ".",
          "A trail has one writer: stop that process, or use another trail name.");
    }
    return lock;
  }

  /**
   * Refuses a checkpoint that is behind the announced end. Readers may have applied the records in
   * between, and would get them twice if they were truncated and written again.
   */
  private static void requireNothingAnnouncedPast(TrailPosition end, Output output, Path file)
      throws IOException {
    Trail trail = output.trail();
    DurableEnd announced = DurableEnd.read(trail);
    if (announced != null
        && announced.incarnation().equals(output.incarnation())
        && end.isBefore(announced.position())) {
      throw new Fault(
          Code.FILE_DAMAGED,
          "Checkpoint file %s ends at %s, but the trail was durable up to %s: the checkpoint is damaged, or an old copy."
              .formatted(file, trail.describe(end), trail.describe(announced.position())),
          "Put the current one back. Without it, set up a new Extract and trail, and copy the tables again.");
    }
  }

  /**
   * Appends to the trail at this index of the outputs. A new source that the trail has already is
   * left out.
   */
  public void append(int output, Event event) throws IOException {
    TrailWriter writer = writers.get(output);
    if (event instanceof Event.NewSource source) {
      if (source.epoch().number() <= writer.epoch()) {
        return;
      }
      hasNewSource = true;
    }
    long before = writer.openBytes();
    writer.append(event);
    if (writer.openBytes() > before && writer.openBytes() >= LARGE_TRANSACTION_BYTES) {
      announceWritten(outputs.get(output), writer);
    }
  }

  /**
   * No commit may lie between the two ends, so this waits for earlier transactions to be durable.
   */
  private void announceWritten(Output output, TrailWriter writer) throws IOException {
    if (writer.boundary().equals(durable.ends().get(output.incarnation()))) {
      WrittenEnd end = new WrittenEnd(output.incarnation(), durable.generation(), writer.written());
      TwinRecordFile file = writtenEnds.get(output.incarnation());
      if (file == null) {
        file = end.openFile(output.trail());
        resources.push(file);
        writtenEnds.put(output.incarnation(), file);
      }
      file.write(end.encode());
    }
  }

  /** Returns the number of the latest epoch that any of the trails has. */
  public int epoch() {
    return writers.stream().mapToInt(TrailWriter::epoch).max().orElse(0);
  }

  /** Whether the trails have all that committed at this LSN. */
  public boolean hasPassed(Lsn lsn) {
    return !hasNewSource && lsn.isBefore(durable.lsn());
  }

  /** Has each trail begin a new file at its next transaction or heartbeat. */
  public void rollOver() {
    writers.forEach(TrailWriter::rollOver);
  }

  /**
   * Makes all whole transactions durable, as the source's history up to {@code lsn}. An open
   * transaction stays open, and outside the checkpoint.
   */
  public void makeDurable(Lsn lsn, int timeline) throws IOException {
    makeDurable(lsn, timeline, null);
  }

  /**
   * Makes all whole transactions durable in trails that a pump fills, whose input has been read up
   * to {@code upstream}.
   */
  public void makeDurable(Lsn lsn, WriteCheckpoint.UpstreamState upstream) throws IOException {
    makeDurable(lsn, durable.timeline(), upstream);
  }

  private void makeDurable(Lsn lsn, int timeline, WriteCheckpoint.@Nullable UpstreamState upstream)
      throws IOException {
    if (hasPassed(lsn)) {
      throw new IllegalArgumentException(
          "LSN " + lsn + " is before the checkpoint's " + durable.lsn());
    }
    Map<UUID, TrailPosition> ends = new LinkedHashMap<>();
    for (int i = 0; i < writers.size(); i++) {
      ends.put(outputs.get(i).incarnation(), writers.get(i).sync());
    }
    WriteCheckpoint next = new WriteCheckpoint(durable.generation(), lsn, timeline, ends, upstream);
    record(next);
    durable = next;
    hasNewSource = false;
    announce();
  }

  public WriteCheckpoint durable() {
    return durable;
  }

  private void record(WriteCheckpoint checkpoint) throws IOException {
    checkpointFile.write(checkpoint.encode());
    checkpointFile.sync();
  }

  private void announce() throws IOException {
    for (int i = 0; i < outputs.size(); i++) {
      announcements.get(i).write(durableEnd(outputs.get(i)).encode());
    }
  }

  private DurableEnd durableEnd(Output output) {
    return new DurableEnd(
        output.incarnation(),
        durable.generation(),
        requireNonNull(durable.ends().get(output.incarnation())));
  }

  /**
   * Closes the files without an fsync. The next recovery truncates what came after the last {@link
   * #makeDurable}.
   */
  @Override
  public void close() throws IOException {
    closeAll(resources);
  }

  private static void closeAll(Deque<Closeable> resources) throws IOException {
    if (!resources.isEmpty()) {
      try {
        resources.pop().close();
      } finally {
        closeAll(resources);
      }
    }
  }
}
