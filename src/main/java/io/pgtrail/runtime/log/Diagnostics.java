package io.pgtrail.runtime.log;

import java.io.PrintStream;
import java.nio.file.Path;
import java.util.Locale;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;
import org.slf4j.helpers.NOPLogger;

/**
 * The SLF4J log of pgtrail and its libraries, which PGTRAIL_LOG_LEVEL switches on. It is kept apart
 * from the coded messages of {@link Log}, because monitors parse those.
 */
public final class Diagnostics {
  private static final String VARIABLE = "PGTRAIL_LOG_LEVEL";

  /** Null means off. */
  static final @Nullable Level LEVEL = parse(System.getenv().getOrDefault(VARIABLE, ""));

  private static volatile Consumer<String> destination = System.err::print;

  private Diagnostics() {}

  /** While the log is off, this avoids starting Logback, which would slow every command. */
  public static Logger logger(Class<?> owner) {
    return LEVEL == null ? NOPLogger.NOP_LOGGER : LoggerFactory.getLogger(owner);
  }

  /** Sends the log to this file, and to the console if there is one, instead of to stderr. */
  public static void sendTo(Path file, @Nullable PrintStream console) {
    Consumer<String> toFile = new RollingFile(file)::append;
    destination = console == null ? toFile : toFile.andThen(console::print);
  }

  static void write(String entry) {
    destination.accept(entry);
  }

  /** There is no trace level, because Kafka's client prints the rows that it sends there. */
  private static @Nullable Level parse(String setting) {
    return switch (setting.strip().toLowerCase(Locale.ROOT)) {
      case "", "off" -> null;
      case "error" -> Level.ERROR;
      case "warn", "warning" -> Level.WARN;
      case "info" -> Level.INFO;
      case "debug" -> Level.DEBUG;
      default -> {
        System.err.println(VARIABLE + " is ignored: it must be off, error, warn, info or debug.");
        yield null;
      }
    };
  }
}
