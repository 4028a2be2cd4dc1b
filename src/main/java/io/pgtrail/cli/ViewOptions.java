package io.pgtrail.cli;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.inspect.ChangeViewer;
import io.pgtrail.config.EventFormat;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Lsn;
import io.pgtrail.runtime.home.Home;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that logdump, tail and peek share. */
final class ViewOptions {
  @Option(
      names = "--format",
      paramLabel = "NAME",
      description =
          "test_decoding, wal2json or debezium. The default of tail and peek is the first.")
  private @Nullable String format;

  @Option(names = "--schemas", description = "With debezium: put each value's schema beside it.")
  private boolean schemas;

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

  @FunctionalInterface
  interface Viewing {
    void run(ChangeViewer viewer) throws IOException;
  }

  boolean hasFormat() {
    return format != null;
  }

  ChangeViewer.Filter filter() {
    return new ChangeViewer.Filter(
        tables.stream().map(table -> Words.whole(table, Words::tablePattern)).toList(),
        lsn(startLsn),
        lsn(endLsn));
  }

  private static @Nullable Lsn lsn(@Nullable String text) {
    return text == null ? null : Words.whole(text, Words::lsn);
  }

  /** Prints to standard output. A closed pipe, as after {@code head}, is no error. */
  void view(Home home, boolean onTerminal, Viewing viewing) throws IOException {
    EventFormat.Syntax syntax =
        Words.whole(
            requireNonNullElse(format, "test_decoding"),
            words -> words.choice(EventFormat.Syntax.class));
    try {
      viewing.run(
          new ChangeViewer(
              home,
              new EventFormat(syntax, schemas, false, null, false),
              filter(),
              new BufferedOutputStream(new Printer(onTerminal), 1 << 16)));
    } catch (IOException e) {
      if (!"Broken pipe".equals(e.getMessage())) {
        throw e;
      }
    }
  }

  /** Blanks control characters, so that a column's value cannot send escape codes to a terminal. */
  private static final class Printer extends FileOutputStream {
    private final boolean onTerminal;

    Printer(boolean onTerminal) {
      super(FileDescriptor.out);
      this.onTerminal = onTerminal;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      for (int at = offset; onTerminal && at < offset + length; at++) {
        if (bytes[at] >= 0 && bytes[at] < ' ' && bytes[at] != '\n' && bytes[at] != '\t') {
          bytes[at] = ' ';
        }
      }
      super.write(bytes, offset, length);
    }
  }
}
