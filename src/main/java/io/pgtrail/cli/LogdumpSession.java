package io.pgtrail.cli;

import io.pgtrail.admin.inspect.TrailBrowser;
import io.pgtrail.command.output.Output;
import io.pgtrail.config.syntax.Line;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.home.Home;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Runs the interactive commands of GoldenGate's logdump, on one open file at a time. */
final class LogdumpSession implements Closeable {
  private static final String HELP =
      """
      OPEN file                 Opens a trail file
      NEXTTRAIL                 Opens the file after it (NT)
      FILEHEADER                Shows its header
      POS {rba | FIRST | EOF}   Goes to the first record at or after that offset
      NEXT [n]                  Shows the next records (N, SFH)
      SCANFORENDTRANS           Goes past the end of this transaction, to where ALTER can send a group (SFET)
      COUNT                     Counts the records from here on
      DETAIL {ON | DATA | OFF}  Shows values, each up to RECLEN characters
      FILTER [INCLUDE | EXCLUDE] {FILENAME schema.table | RECTYPE type | LSN first last}
      FILTER CLEAR
      EXIT""";

  private final Home home;
  private final Output output;
  private final List<Predicate<TrailBrowser.Entry>> filters = new ArrayList<>();
  private @Nullable TrailBrowser browser;
  private boolean detail;
  private int maxCharacters = 140;
  private int commands;
  private boolean exited;

  LogdumpSession(Home home, Output output) {
    this.home = home;
    this.output = output;
  }

  String prompt() {
    return "Logdump " + (commands + 1) + " > ";
  }

  /** Returns whether all succeeded. */
  boolean runAll(Iterator<String> lines) {
    boolean allSucceeded = true;
    while (!exited && lines.hasNext()) {
      Words words = Words.ofCommand(Line.scan(lines.next(), 0).text());
      String name = words.peek().toUpperCase(Locale.ROOT);
      if (!name.isEmpty()) {
        commands++;
        try {
          run(words);
          words.end();
          output.finish(name, true);
        } catch (IOException | RuntimeException e) {
          output.tell(Fault.of(e).code(), Fault.of(e).text());
          output.finish(name, false);
          allSucceeded = false;
        }
      }
    }
    return allSucceeded;
  }

  private void run(Words words) throws IOException {
    if (words.accept("OPEN")) {
      TrailBrowser opened =
          TrailBrowser.open(words.path(home.root(), "a trail file"), home.wallet());
      close();
      browser = opened;
      output.say("Current LogTrail is " + opened.path());
    } else if (words.accept("NEXTTRAIL", "NT")) {
      output.say(
          open().nextFile() ? "Current LogTrail is " + open().path() : "There is no later file.");
    } else if (words.accept("FILEHEADER")) {
      words.rest();
      output.show(open().header(), LogdumpText.header(open().header()));
    } else if (words.accept("POS", "POSITION")) {
      if (!words.atEnd()) {
        open()
            .seek(
                words.accept("EOF")
                    ? Long.MAX_VALUE
                    : words.accept("FIRST") ? 0 : words.number("an RBA", 0, Long.MAX_VALUE));
      }
      output.show(Map.of("rba", open().rba()), "Reading forward from RBA " + open().rba());
    } else if (words.accept("NEXT", "N", "SCANFORHEADER", "SFH")) {
      long left = words.atNumber() ? words.number("a number of records", 1, Long.MAX_VALUE) : 1;
      while (left > 0 && show(open().next())) {
        left--;
      }
    } else if (words.accept("SCANFORENDTRANS", "SFET")) {
      if (show(open().endOfTransaction())) {
        output.say(
            "The next transaction begins at EXTSEQNO %s, EXTRBA %s"
                .formatted(open().header().sequence(), open().rba()));
      }
    } else if (words.accept("COUNT")) {
      count(words);
    } else {
      set(words);
    }
  }

  private void count(Words words) throws IOException {
    words.accept("DETAIL");
    try (TrailBrowser counter = TrailBrowser.open(open().path(), home.wallet())) {
      counter.filters().addAll(filters);
      counter.seek(open().rba());
      TrailBrowser.Count count = counter.count();
      output.show(count, "LogTrail " + counter.path() + " has " + LogdumpText.count(count));
    }
  }

  private void set(Words words) {
    if (words.accept("DETAIL")) {
      detail = !words.accept("OFF");
      words.accept("DATA", "ON");
    } else if (words.accept("RECLEN")) {
      maxCharacters = words.integer("a length", 1, Integer.MAX_VALUE);
    } else if (words.accept("FILTER")) {
      filter(words);
    } else if (words.accept("GHDR", "USERTOKEN", "GGSTOKEN", "HEADERTOKEN")) {
      // These switches have no effect: headers are always shown, and DETAIL shows the rest.
      words.rest();
    } else if (words.accept("HELP")) {
      output.say(HELP);
    } else if (words.accept("EXIT", "QUIT")) {
      exited = true;
    } else {
      throw words.unexpected("a command");
    }
  }

  private void filter(Words words) {
    if (words.accept("CLEAR", "OFF")) {
      filters.clear();
      return;
    }
    boolean exclude = words.accept("EXCLUDE");
    words.accept("INCLUDE");
    Predicate<TrailBrowser.Entry> filter;
    if (words.accept("FILENAME", "ANSINAME")) {
      filter = TrailBrowser.ofTables(List.of(words.tablePattern()));
    } else if (words.accept("LSN")) {
      filter = TrailBrowser.between(words.lsn(), words.lsn());
    } else {
      words.expect("RECTYPE");
      String type = words.expectOneOf("a type of record", Event.TYPE_NAMES.toArray(String[]::new));
      filter = entry -> entry.type().equals(type);
    }
    filters.add(exclude ? filter.negate() : filter);
  }

  private boolean show(TrailBrowser.@Nullable Entry entry) {
    if (entry == null) {
      output.say("End of the file.");
    } else {
      output.show(entry, LogdumpText.entry(entry, detail, maxCharacters));
    }
    return entry != null;
  }

  private TrailBrowser open() {
    if (browser == null) {
      throw new Fault(Code.BAD_COMMAND, "No file is open.", "Begin with OPEN dirdat/aa000000000.");
    }
    browser.filters().clear();
    browser.filters().addAll(filters);
    return browser;
  }

  @Override
  public void close() throws IOException {
    if (browser != null) {
      browser.close();
    }
  }
}
