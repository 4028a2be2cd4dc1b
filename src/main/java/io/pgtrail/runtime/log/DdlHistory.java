package io.pgtrail.runtime.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * What a group has done with DDL, as lines of JSON in dirrpt. It is written just before the work is
 * made durable, so after a crash an entry may stand there twice, of which the reader keeps the
 * last.
 */
public final class DdlHistory {
  public static final String OUT_OF_SCOPE =
      "It changes nothing that is replicated; run it on the target if that needs it.";

  private static final int VERSION = 1;

  /** What became of a command. */
  public enum Outcome {
    CAPTURED,
    APPLIED,
    SKIPPED,
    NOT_REPLICATED
  }

  /** {@code place} counts the entries of one transaction. */
  public record Entry(
      int version,
      Instant committed,
      Lsn lsn,
      int place,
      String role,
      String command,
      Outcome outcome,
      String remark,
      List<String> statements) {}

  private final Path file;
  private final List<Entry> pending = new ArrayList<>();

  public DdlHistory(Home home, Group group) {
    file = home.reportFile(group.name(), "ddl");
  }

  public void add(
      Event.Begin transaction,
      String role,
      String command,
      Outcome outcome,
      String remark,
      List<String> statements) {
    Entry last = pending.isEmpty() ? null : pending.get(pending.size() - 1);
    pending.add(
        new Entry(
            VERSION,
            transaction.commitTime(),
            transaction.commitLsn(),
            last != null && last.lsn().equals(transaction.commitLsn()) ? last.place() + 1 : 0,
            role,
            command,
            outcome,
            remark,
            statements));
  }

  public void rollBack() {
    pending.clear();
  }

  /** The report gets what was not done whole, and all of it if {@code reportsAll}. */
  public void write(Notices notices, boolean reportsAll) {
    for (Entry entry : pending) {
      try {
        // Only the owner may read the file, since a statement may hold a secret.
        if (!Files.exists(file)) {
          DurableFiles.publish(file, new byte[0], DurableFiles.OWNER_ONLY);
        }
        new RollingFile(file).append(Json.line(entry) + "\n");
      } catch (IOException e) {
        // As with the report, a history that cannot be written stops nothing.
      }
      String outcome = entry.outcome().name().toLowerCase(Locale.ROOT).replace('_', ' ');
      String text =
          "%s by %s at LSN %s: %s. %s"
              .formatted(entry.command(), entry.role(), entry.lsn(), outcome, entry.remark());
      if (!entry.remark().isEmpty()) {
        notices.tell(
            entry.outcome() == Outcome.SKIPPED ? Code.DDL_EVENT : Code.DDL_NOT_REPLICATED, text);
      } else if (reportsAll) {
        String sql =
            entry.outcome() == Outcome.APPLIED ? "\n" + String.join(";\n", entry.statements()) : "";
        notices.tell(Code.DDL_EVENT, text.strip() + sql);
      }
    }
    pending.clear();
  }

  /** Oldest first, as far as the present file reaches. */
  public List<Entry> read() throws IOException {
    if (!Files.exists(file)) {
      return List.of();
    }
    Map<List<Object>, Entry> entries = new LinkedHashMap<>();
    for (String line : new String(Files.readAllBytes(file), UTF_8).lines().toList()) {
      if (line.endsWith("}") && line.lastIndexOf("{\"version\"") <= 0) {
        Entry entry = Json.decode(line, Entry.class, VERSION, file);
        entries.put(List.of(entry.lsn(), entry.place()), entry);
      }
    }
    return List.copyOf(entries.values());
  }
}
