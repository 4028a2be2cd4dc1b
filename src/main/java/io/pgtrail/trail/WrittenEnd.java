package io.pgtrail.trail;

import io.pgtrail.runtime.disk.TwinRecordFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * How far the writer has got in a large transaction that begins at the durable end. It is announced
 * beside the trail, so that a Replicat can apply those rows while the rest is written. Nothing up
 * to there is synced, and it is void once the writer has recovered, which raises the generation.
 */
record WrittenEnd(UUID incarnation, long generation, TrailPosition position) {
  private static final int MAGIC = 0x50475457; // PGTW

  static Path file(Trail trail) {
    return trail.companion("written");
  }

  /** Returns the last announcement, or null if the trail has had no large transaction. */
  static @Nullable WrittenEnd read(Trail trail) throws IOException {
    Path file = file(trail);
    ByteBuffer in = Files.exists(file) ? TwinRecordFile.read(file, MAGIC) : null;
    return in == null ? null : new WrittenEnd(Fields.uuid(in), in.getLong(), Fields.position(in));
  }

  boolean continues(DurableEnd end) {
    return incarnation.equals(end.incarnation())
        && generation == end.generation()
        && end.position().isBefore(position);
  }

  TwinRecordFile openFile(Trail trail) throws IOException {
    return TwinRecordFile.open(file(trail), MAGIC, encode());
  }

  byte[] encode() {
    return new DurableEnd(incarnation, generation, position).encode();
  }
}
