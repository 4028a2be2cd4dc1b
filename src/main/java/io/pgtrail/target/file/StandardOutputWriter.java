package io.pgtrail.target.file;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.target.event.Ledger;
import io.pgtrail.target.event.MessageWriter;
import io.pgtrail.target.format.Message;
import io.pgtrail.trail.TrailPosition;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Prints lines. A batch is spooled to a file until it commits, so nothing that is rolled back is
 * ever printed. A crash between printing and storing the ledger prints that batch a second time.
 */
final class StandardOutputWriter implements MessageWriter {
  private final Path ledgerFile;
  private final LineFile batch;
  private final OutputStream out = new FileOutputStream(FileDescriptor.out);

  StandardOutputWriter(Home home, GroupName group) throws IOException {
    ledgerFile = home.checkpointFile(group, "ledger");
    Path spool = home.resolve("dirtmp/" + group + ".batch");
    Files.createDirectories(DurableFiles.directoryOf(spool));
    batch = new LineFile(spool, 0, DurableFiles.OWNER_ONLY);
    Files.delete(spool);
  }

  @Override
  public Ledger resume() throws IOException {
    return requireNonNullElse(Json.read(ledgerFile, Ledger.class, Ledger.VERSION), Ledger.EMPTY);
  }

  @Override
  public void write(List<Message> messages, TrailPosition position) throws IOException {
    batch.write(messages);
  }

  @Override
  public void commit(Ledger ledger) throws IOException {
    try {
      batch.copyTo(out);
    } catch (IOException e) {
      throw new Fault(
          Code.FILE_FAILED,
          "Standard output takes no more: " + e.getMessage() + ".",
          "Start the Replicat again. It prints its last batch from the start.",
          e);
    }
    batch.truncate(0);
    DurableFiles.publish(ledgerFile, Json.encode(ledger));
  }

  @Override
  public void rollBack() throws IOException {
    batch.truncate(0);
  }

  @Override
  public void close() throws IOException {
    batch.close();
  }
}
