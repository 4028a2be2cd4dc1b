package io.pgtrail.cli;

import io.pgtrail.admin.TrailBrowser;
import io.pgtrail.change.Lsn;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.home.Home;
import io.pgtrail.params.TextInput;
import io.pgtrail.params.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code pgtrail logdump}: shows what trails hold. */
@CommandLine.Command(
    name = "logdump",
    description =
        "Shows the records of trails. Without a file, takes the commands OPEN, POS, NEXT, COUNT, DETAIL and FILTER.")
public final class Logdump implements Tool {
  @Parameters(
      paramLabel = "FILE",
      description = "A trail file, or a whole trail such as dirdat/aa.")
  private List<String> files = new ArrayList<>();

  @Option(
      names = "--table",
      paramLabel = "SCHEMA.TABLE",
      description = "Only the changes of these tables; wildcards work. May be repeated.")
  private List<String> tables = new ArrayList<>();

  @Option(
      names = "--start-lsn",
      paramLabel = "LSN",
      description = "Only transactions that committed at or after this.")
  private @Nullable String startLsn;

  @Option(
      names = "--end-lsn",
      paramLabel = "LSN",
      description = "Only transactions that committed at or before this.")
  private @Nullable String endLsn;

  @Option(
      names = "--rba",
      paramLabel = "N",
      description = "Begin at this offset of the first file.")
  private long rba;

  @Option(names = "--limit", paramLabel = "N", description = "Show at most this many records.")
  private long limit = Long.MAX_VALUE;

  @Option(names = "--detail", description = "Show the values too.")
  private boolean detail;

  @Option(names = "--count", description = "Count the records by type and table, and show none.")
  private boolean count;

  @Option(names = "--verify", description = "Check every checksum, and that no file is missing.")
  private boolean verify;

  @Override
  public boolean run(Home home, Output output, @Nullable Keyboard keyboard) throws IOException {
    if (files.isEmpty() && (verify || count)) {
      throw new Fault(Code.BAD_COMMAND, "No trail is named.", "Add one, such as dirdat/aa.");
    }
    if (files.isEmpty()) {
      try (LogdumpSession session = new LogdumpSession(home, output)) {
        return session.runAll(
            keyboard != null
                ? keyboard.lines(session::prompt)
                : TextInput.reader(System.in).lines().iterator());
      }
    }
    for (String file : files) {
      if (verify) {
        TrailBrowser.verify(
            home.resolve(file),
            passed ->
                output.show(
                    passed,
                    passed.file()
                        + ": "
                        + passed.records()
                        + " records, all checksums match"
                        + (passed.unfinishedBytes() == 0
                            ? "."
                            : "; "
                                + passed.unfinishedBytes()
                                + " bytes past the durable end were not read.")));
      } else {
        dump(home.resolve(file), output);
      }
    }
    output.finish("logdump", true);
    return true;
  }

  private void dump(Path path, Output output) throws IOException {
    try (TrailBrowser browser = TrailBrowser.open(path)) {
      if (!tables.isEmpty()) {
        browser
            .filters()
            .add(
                TrailBrowser.ofTables(
                    tables.stream()
                        .map(table -> Words.whole(table, Words::tablePattern))
                        .toList()));
      }
      if (startLsn != null || endLsn != null) {
        browser.filters().add(TrailBrowser.between(lsn(startLsn), lsn(endLsn)));
      }
      browser.seek(rba);
      if (count) {
        TrailBrowser.Count counted = browser.count();
        output.show(counted, LogdumpText.count(counted));
        return;
      }
      for (long shown = 0; shown < limit; shown++) {
        TrailBrowser.Entry entry = browser.next();
        if (entry == null) {
          break;
        }
        output.show(entry, LogdumpText.entry(entry, detail, Integer.MAX_VALUE));
        // A line of JSON for each, so that a trail of any size can be piped.
        output.finish("logdump", true);
      }
    }
  }

  private static @Nullable Lsn lsn(@Nullable String text) {
    return text == null ? null : Words.whole(text, Words::lsn);
  }
}
