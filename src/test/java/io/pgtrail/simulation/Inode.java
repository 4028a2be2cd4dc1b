package io.pgtrail.simulation;

import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * A file or directory in three parts: what processes see, what the disk has, and the changes in
 * between.
 */
final class Inode implements BasicFileAttributes {
  /** Far smaller than a sector, so that even the shortest record is torn. */
  private static final int TORN_BYTES = 24;

  /** Bytes at an offset; without bytes, a truncation to it. */
  private record Write(int offset, byte[] bytes) {
    byte[] applyTo(byte[] content, int from, int to) {
      if (bytes == null) {
        return Arrays.copyOf(content, Math.min(offset, content.length));
      }
      byte[] result = offset + to > content.length ? Arrays.copyOf(content, offset + to) : content;
      System.arraycopy(bytes, from, result, offset + from, to - from);
      return result;
    }

    int length() {
      return bytes == null ? 0 : bytes.length;
    }
  }

  private final boolean isDirectory;
  private final List<Write> writes = new ArrayList<>();
  private final List<Consumer<Map<String, Inode>>> links = new ArrayList<>();
  private final Map<String, Inode> storedEntries = new TreeMap<>();
  private byte[] stored = {};
  Map<String, Inode> entries = new TreeMap<>();
  byte[] content = {};

  Inode(boolean isDirectory) {
    this.isDirectory = isDirectory;
  }

  /** Null bytes truncate. */
  void write(int offset, byte[] bytes) {
    Write write = new Write(offset, bytes);
    content = write.applyTo(content, 0, write.length());
    writes.add(write);
  }

  /** One atomic change of a directory. */
  void link(Consumer<Map<String, Inode>> change) {
    change.accept(entries);
    links.add(change);
  }

  void sync() {
    for (Write write : writes) {
      stored = write.applyTo(stored, 0, write.length());
    }
    writes.clear();
    links.forEach(change -> change.accept(storedEntries));
    links.clear();
  }

  /** As Linux does: the pages count as clean, and still read as they were written. */
  void failSync(Random random) {
    storeSomeWrites(random);
  }

  /** Any part of what was not synced may have reached the disk, whatever its order. */
  void cutPower(Random random) {
    storeSomeWrites(random);
    links.stream()
        .filter(change -> random.nextBoolean())
        .forEach(change -> change.accept(storedEntries));
    links.clear();
    content = stored.clone();
    entries = new TreeMap<>(storedEntries);
    entries.values().forEach(entry -> entry.cutPower(random));
  }

  private void storeSomeWrites(Random random) {
    for (Write write : writes) {
      int fate = random.nextInt(3);
      if (fate == 0) {
        stored = write.applyTo(stored, 0, write.length());
      }
      for (int at = 0; fate == 1 && at < write.length(); at += TORN_BYTES) {
        if (random.nextBoolean()) {
          stored = write.applyTo(stored, at, Math.min(write.length(), at + TORN_BYTES));
        }
      }
    }
    writes.clear();
  }

  @Override
  public boolean isDirectory() {
    return isDirectory;
  }

  @Override
  public boolean isRegularFile() {
    return !isDirectory;
  }

  @Override
  public long size() {
    return content.length;
  }

  @Override
  public FileTime lastModifiedTime() {
    return FileTime.fromMillis(0);
  }

  @Override
  public FileTime lastAccessTime() {
    return lastModifiedTime();
  }

  @Override
  public FileTime creationTime() {
    return lastModifiedTime();
  }

  @Override
  public boolean isSymbolicLink() {
    return false;
  }

  @Override
  public boolean isOther() {
    return false;
  }

  @Override
  public Object fileKey() {
    return this;
  }
}
