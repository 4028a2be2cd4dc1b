package io.pgtrail.cli;

import io.pgtrail.admin.inspect.ChangeViewer;
import io.pgtrail.admin.inspect.TrailBrowser;
import io.pgtrail.command.output.Output;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.trail.encryption.Wallet;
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

  @CommandLine.Mixin private ViewOptions options = new ViewOptions();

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
    if (options.hasFormat() && (verify || count || detail || limit != Long.MAX_VALUE)) {
      throw new Fault(
          Code.BAD_COMMAND,
          "--format goes with none of --verify, --count, --detail and --limit.",
          "Leave one out.");
    }
    if (files.isEmpty() && (verify || count || options.hasFormat())) {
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
    if (options.hasFormat()) {
      options.view(
          home,
          keyboard != null,
          viewer -> {
            for (String file : files) {
              viewer.dump(home.resolve(file), rba);
            }
          });
      return true;
    }
    for (String file : files) {
      if (verify) {
        TrailBrowser.verify(
            home.resolve(file),
            home.wallet(),
            passed -> output.show(passed, LogdumpText.verified(passed)));
      } else {
        dump(home.resolve(file), home.wallet(), output);
      }
    }
    output.finish("logdump", true);
    return true;
  }

  private void dump(Path path, Wallet wallet, Output output) throws IOException {
    try (TrailBrowser browser = TrailBrowser.open(path, wallet)) {
      ChangeViewer.Filter filter = options.filter();
      if (!filter.tables().isEmpty()) {
        browser.filters().add(TrailBrowser.ofTables(filter.tables()));
      }
      if (filter.first() != null || filter.last() != null) {
        browser.filters().add(TrailBrowser.between(filter.first(), filter.last()));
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
        // Each record ends its own line of JSON, so that a large trail is not held in memory.
        output.finish("logdump", true);
      }
    }
  }
}
