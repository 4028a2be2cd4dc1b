package io.pgtrail.cli;

import io.pgtrail.command.CommandHistory;
import io.pgtrail.command.Prompts;
import io.pgtrail.command.Session;
import io.pgtrail.runtime.Release;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Iterator;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jline.reader.EndOfFileException;
import org.jline.reader.LineReader;
import org.jline.reader.LineReaderBuilder;
import org.jline.reader.UserInterruptException;
import org.jline.reader.impl.DefaultParser;
import org.jline.reader.impl.history.DefaultHistory;
import org.jspecify.annotations.Nullable;

/** A terminal with line editing, completion, and a history that never holds a secret. */
public final class Keyboard implements Prompts {
  /** The launch script sets this property, since Java cannot detect a terminal reliably. */
  private static final String IS_TERMINAL = "pgtrail.terminal";

  private final LineReaderBuilder builder =
      LineReaderBuilder.builder()
          .appName("pgtrail")
          .parser(new DefaultParser().escapeChars(null).quoteChars(new char[0]))
          .option(LineReader.Option.CASE_INSENSITIVE, true)
          .option(LineReader.Option.DISABLE_EVENT_EXPANSION, true);
  private @Nullable LineReader reader;

  private Keyboard() {}

  /** Returns null if there is no terminal. */
  public static @Nullable Keyboard ifPresent() {
    return Boolean.getBoolean(IS_TERMINAL) ? new Keyboard() : null;
  }

  /** Returns the lines that the user types, until Ctrl-D. */
  public Iterator<String> commands(Session session) {
    builder
        .completer(new Completion(session))
        .history(
            new DefaultHistory() {
              @Override
              public void add(Instant time, String line) {
                if (CommandHistory.mayKeep(line)) {
                  super.add(time, line);
                }
              }
            });
    Path directory = session.home().resolve("dirpcs");
    if (Files.isWritable(directory)) {
      builder.variable(LineReader.HISTORY_FILE, directory.resolve("history"));
    }
    String greeting = "pgtrail " + Release.version() + " in " + session.home();
    session.output().say(greeting + ". HELP lists the commands, and Tab completes them.");
    return lines(session::prompt);
  }

  Iterator<String> lines(Supplier<String> prompt) {
    return Stream.generate(() -> read(prompt.get(), null))
        .takeWhile(Optional::isPresent)
        .map(Optional::get)
        .iterator();
  }

  /** Returns an empty line for Ctrl-C, and nothing for Ctrl-D. */
  private Optional<String> read(String prompt, @Nullable Character mask) {
    if (reader == null) {
      reader = builder.build();
    }
    try {
      return Optional.of(reader.readLine(prompt.replace("%", "%%"), mask));
    } catch (UserInterruptException e) {
      return Optional.of("");
    } catch (EndOfFileException e) {
      return Optional.empty();
    }
  }

  @Override
  public boolean isTerminal() {
    return true;
  }

  @Override
  public @Nullable String password() {
    return read("Password: ", '\0').filter(typed -> !typed.isEmpty()).orElse(null);
  }

  @Override
  public boolean agrees(String question) {
    return Prompts.isYes(read(question + " (y/n) ", null).orElse("").strip());
  }
}
