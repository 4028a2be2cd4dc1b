package io.pgtrail.trail;

import io.pgtrail.model.ByteBuilder;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.TwinRecordFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Records a trail's readers, and the position before which each needs nothing any more. The records
 * lie beside the trail, so that a purge finds the readers of every home. A record may be behind its
 * reader's checkpoint, but never ahead, or a purge would remove what the reader still needs.
 */
public final class TrailReaders {
  private static final int MAGIC = 0x50475452; // PGTR
  private static final String PURPOSE = "reader.";

  private TrailReaders() {}

  public static void record(Trail trail, String reader, TrailPosition position) throws IOException {
    ByteBuilder out = new ByteBuilder(16);
    Fields.putPosition(out, position);
    try (TwinRecordFile file =
        TwinRecordFile.open(trail.companion(PURPOSE + reader), MAGIC, out.toArray())) {
      file.write(out.toArray());
      file.sync();
    }
  }

  /** Returns a reader's recorded position, or the start of the trail if it has none. */
  public static TrailPosition position(Trail trail, String reader) throws IOException {
    ByteBuffer in = TwinRecordFile.read(trail.companion(PURPOSE + reader), MAGIC);
    return in == null ? TrailPosition.START : Fields.position(in);
  }

  public static boolean has(Trail trail, String reader) {
    return Files.exists(trail.companion(PURPOSE + reader));
  }

  /** Every reader of the trail, by name. */
  public static Map<String, TrailPosition> all(Trail trail) throws IOException {
    String start = String.valueOf(trail.companion(PURPOSE).getFileName());
    Map<String, TrailPosition> readers = new TreeMap<>();
    try (DirectoryStream<Path> files = Files.newDirectoryStream(trail.directory())) {
      for (Path file : files) {
        String name = String.valueOf(file.getFileName());
        if (name.startsWith(start)) {
          String reader = name.substring(start.length());
          readers.put(reader, position(trail, reader));
        }
      }
    }
    return readers;
  }

  /** Returns the names of the groups that read the trail, in any home. */
  public static Set<String> groups(Trail trail) throws IOException {
    Set<String> names = new TreeSet<>();
    if (Files.isDirectory(trail.directory())) {
      all(trail).keySet().forEach(reader -> names.add(reader.split("\\.", 2)[0]));
    }
    return names;
  }

  public static void remove(Trail trail, String reader) throws IOException {
    DurableFiles.delete(trail.companion(PURPOSE + reader));
  }
}
