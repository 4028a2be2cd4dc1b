package io.pgtrail.trail;

import io.pgtrail.model.ByteBuilder;
import io.pgtrail.runtime.disk.TwinRecordFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * How far a trail's transactions count. The writer announces it beside the trail once its
 * checkpoint is on disk. The announcement itself is not synced: after a power cut it may lag, never
 * lead, and the writer's recovery repeats it.
 *
 * @param generation rises at each recovery, after which the bytes past the end are other ones
 */
public record DurableEnd(UUID incarnation, long generation, TrailPosition position) {
  private static final int MAGIC = 0x50475445; // PGTE

  /** Returns the announced end, or null until the writer has started. */
  public static @Nullable DurableEnd read(Trail trail) throws IOException {
    return decode(TwinRecordFile.read(trail.companion("end"), MAGIC));
  }

  static TwinRecordFile.Reader reader(Trail trail) {
    return new TwinRecordFile.Reader(trail.companion("end"), MAGIC);
  }

  static @Nullable DurableEnd decode(@Nullable ByteBuffer in) {
    return in == null ? null : new DurableEnd(Fields.uuid(in), in.getLong(), Fields.position(in));
  }

  TwinRecordFile openFile(Trail trail) throws IOException {
    return TwinRecordFile.open(trail.companion("end"), MAGIC, encode());
  }

  byte[] encode() {
    ByteBuilder out = new ByteBuilder(64);
    Fields.putUuid(out, incarnation);
    out.putLong(generation);
    Fields.putPosition(out, position);
    return out.toArray();
  }
}
