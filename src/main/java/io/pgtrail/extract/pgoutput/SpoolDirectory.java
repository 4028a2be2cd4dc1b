package io.pgtrail.extract.pgoutput;

import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.FileContent;
import io.pgtrail.runtime.disk.PlainContent;
import io.pgtrail.trail.encryption.EncryptedContent;
import io.pgtrail.trail.encryption.Encryption;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.UUID;

/** Where spools lie, and how they are stored. */
public record SpoolDirectory(Path path, Encryption encryption) {
  /**
   * Returns a file that is unlinked at once, so a crash leaves nothing behind. Its key is only in
   * memory.
   */
  FileContent newFile() throws IOException {
    FileChannel file =
        FileChannel.open(
            path.resolve(UUID.randomUUID() + ".spool"),
            Set.of(
                StandardOpenOption.CREATE_NEW,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE),
            DurableFiles.OWNER_ONLY);
    return encryption == Encryption.NONE
        ? new PlainContent(file)
        : new EncryptedContent(file, 0, EncryptedContent.newKey(), new byte[0]);
  }
}
