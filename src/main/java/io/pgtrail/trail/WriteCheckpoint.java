package io.pgtrail.trail;

import io.pgtrail.model.ByteBuilder;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.runtime.disk.TwinRecordFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The one record that says what a writing group has made durable: all that the source committed
 * before {@code lsn} is in its trails, up to {@code ends}.
 *
 * @param timeline the source's timeline that {@code lsn} is on
 * @param ends by the trails' incarnations
 * @param upstream for a trail that a pump fills, how far in its own trail that is; else null
 */
public record WriteCheckpoint(
    long generation,
    Lsn lsn,
    int timeline,
    Map<UUID, TrailPosition> ends,
    @Nullable UpstreamState upstream) {
  /** A position in the trail that a pump reads. */
  public record UpstreamState(UUID incarnation, TrailPosition position) {}

  static final int MAGIC = 0x50475443; // PGTC

  /** Returns the checkpoint, or null if the file does not exist. */
  public static @Nullable WriteCheckpoint read(Path file) throws IOException {
    ByteBuffer in = TwinRecordFile.read(file, MAGIC);
    if (in == null) {
      if (Files.exists(file)) {
        throw new Fault(
            Code.FILE_DAMAGED,
            "Checkpoint file " + file + " is damaged.",
            "Without it the trail cannot be continued: set up a new Extract and trail, and copy the tables again.");
      }
      return null;
    }
    long generation = in.getLong();
    Lsn lsn = new Lsn(in.getLong());
    int timeline = in.getInt();
    Map<UUID, TrailPosition> ends = new LinkedHashMap<>();
    for (int left = Fields.count(in); left > 0; left--) {
      ends.put(Fields.uuid(in), Fields.position(in));
    }
    UpstreamState upstream =
        in.get() == 0 ? null : new UpstreamState(Fields.uuid(in), Fields.position(in));
    return new WriteCheckpoint(generation, lsn, timeline, ends, upstream);
  }

  byte[] encode() {
    ByteBuilder out =
        new ByteBuilder(128).putLong(generation).putLong(lsn.value()).putInt(timeline);
    Fields.putVarint(out, ends.size());
    ends.forEach(
        (incarnation, end) -> {
          Fields.putUuid(out, incarnation);
          Fields.putPosition(out, end);
        });
    out.putByte(upstream == null ? 0 : 1);
    if (upstream != null) {
      Fields.putUuid(out, upstream.incarnation());
      Fields.putPosition(out, upstream.position());
    }
    return out.toArray();
  }
}
