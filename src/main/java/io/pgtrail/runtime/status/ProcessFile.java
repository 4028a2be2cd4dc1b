package io.pgtrail.runtime.status;

import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import org.jspecify.annotations.Nullable;

/**
 * A group's file in dirpcs that is for display only. It is not synced, so one that a power cut has
 * damaged reads as missing.
 *
 * @param <T> its content, which has the field {@code version}
 */
public record ProcessFile<T>(String extension, Class<T> type, int version) {
  public @Nullable T read(Home home, GroupName group) throws IOException {
    try {
      return Json.read(home.processFile(group, extension), type, version);
    } catch (Fault unreadable) {
      return null;
    }
  }

  /**
   * Returns false if it could not be written. A full disk must not stop a group, whose progress is
   * what frees the trail.
   */
  public boolean write(Home home, GroupName group, T content) {
    try {
      DurableFiles.replaceUnsynced(home.processFile(group, extension), Json.encode(content));
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  public void delete(Home home, GroupName group) throws IOException {
    Files.deleteIfExists(home.processFile(group, extension));
  }
}
