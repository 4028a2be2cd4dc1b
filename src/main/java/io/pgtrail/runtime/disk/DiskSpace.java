package io.pgtrail.runtime.disk;

import io.pgtrail.model.Code;
import io.pgtrail.model.Outage;
import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Tells a full disk, which is waited out, from other failures. */
public final class DiskSpace {
  /** This much stays free, so that checkpoints and reports can still be written. */
  private static final long RESERVE_BYTES = 2 << 20;

  private static final Pattern NO_SPACE =
      Pattern.compile("No space left on device|Disk quota exceeded");
  private final Path directory;
  private final FileStore store;

  public DiskSpace(Path directory) throws IOException {
    this.directory = directory;
    this.store = Files.getFileStore(directory);
  }

  /** Throws an outage if only the reserve is left. Callers check before a large write. */
  public void require() throws IOException {
    if (isFullAfter(0)) {
      throw full("The disk of " + directory + " is full.", null);
    }
  }

  public boolean isFullAfter(long bytes) throws IOException {
    // Some network file systems report no size at all.
    return store.getUsableSpace() < RESERVE_BYTES + bytes && store.getTotalSpace() > 0;
  }

  /** Null if the failure has another cause. */
  public static @Nullable Outage asOutage(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof IOException
          && NO_SPACE.matcher(String.valueOf(cause.getMessage())).find()) {
        return full("A disk is full (" + cause.getMessage() + ").", failure);
      }
    }
    return null;
  }

  private static Outage full(String problem, @Nullable Throwable cause) {
    return new Outage(
        Code.DISK_FULL,
        problem + " Nothing more is confirmed until there is room.",
        "Make room, for instance by PURGEOLDEXTRACTS.",
        cause);
  }
}
