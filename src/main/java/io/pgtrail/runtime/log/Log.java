package io.pgtrail.runtime.log;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Notices;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.apache.commons.lang3.function.Failable;
import org.jspecify.annotations.Nullable;

/**
 * Sends messages to ggserr.log, and those of a group's process to its report and to stderr as well.
 */
public final class Log implements Notices {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss", Locale.ROOT)
          .withZone(ZoneId.systemDefault());

  private static final Pattern CONTROLS = Pattern.compile("\\p{Cntrl}+");
  private static final Pattern CONTROL_WITHIN_LINE = Pattern.compile("[\\p{Cntrl}&&[^\\n]]");
  private static final String MESSAGE = "{}  {}: {}";

  private final Logger logger;
  private final String component;
  private volatile @Nullable RollingFile report;

  /** {@code component} names the writer in each line, as "EXTRACT E1". */
  public Log(Home home, String component) {
    this.component = component;
    // Each log has its own context, so that PGTRAIL_LOG_LEVEL can neither silence it nor add to it.
    LoggerContext context = new LoggerContext();
    context.setMDCAdapter(new ch.qos.logback.classic.util.LogbackMDCAdapter());
    logger = context.getLogger(component);
    logger.setLevel(Level.INFO);
    RollingFile shared = new RollingFile(home.errorLog());
    // Each event takes one line, since monitors read this file by the line.
    attach(logger, event -> shared.append(CONTROLS.matcher(line(event)).replaceAll(" ") + "\n"));
  }

  public static String time(Instant instant) {
    return TIME.format(instant);
  }

  /** A message as {@code --json} prints it. */
  public record Entry(
      int version,
      Instant time,
      Code.Severity severity,
      String code,
      String component,
      String text) {}

  public void alsoTo(PrintStream stream, boolean inJson) {
    attach(logger, event -> stream.print(inJson ? json(event) : paragraph(line(event))));
  }

  private String json(ILoggingEvent event) {
    Object[] parts = event.getArgumentArray();
    Code code = Code.of((String) parts[0]);
    Entry entry =
        new Entry(1, event.getInstant(), code.severity(), code.id(), component, (String) parts[2]);
    return Failable.get(() -> Json.line(entry)) + "\n";
  }

  /** Ages the last run's report, and begins a new one. The caller holds the group's lock. */
  public void beginReport(Path file) throws IOException {
    RollingFile rolling = new RollingFile(file);
    rolling.roll();
    attach(logger, event -> rolling.append(paragraph(line(event))));
    report = rolling;
  }

  @Override
  public void tell(Code code, String text) {
    Object[] parts = {code.id(), component, text};
    switch (code.severity()) {
      case INFO -> logger.info(MESSAGE, parts);
      case WARNING -> logger.warn(MESSAGE, parts);
      case ERROR -> logger.error(MESSAGE, parts);
    }
  }

  /** The stack of a defect goes to the report alone. */
  public void fault(Fault fault) {
    tell(fault.code(), fault.text());
    RollingFile file = report;
    if (fault.code() == Code.DEFECT && file != null) {
      StringWriter stack = new StringWriter();
      fault.printStackTrace(new PrintWriter(stack));
      file.append(stack.toString());
    }
  }

  static void attach(Logger logger, Consumer<ILoggingEvent> destination) {
    AppenderBase<ILoggingEvent> appender =
        new AppenderBase<>() {
          @Override
          protected void append(ILoggingEvent event) {
            destination.accept(event);
          }
        };
    appender.setContext(logger.getLoggerContext());
    appender.start();
    logger.addAppender(appender);
  }

  private static String line(ILoggingEvent event) {
    return prefix(event) + event.getFormattedMessage();
  }

  static String prefix(ILoggingEvent event) {
    String severity = event.getLevel().equals(Level.WARN) ? "WARNING" : event.getLevel().toString();
    return time(event.getInstant()) + "  " + severity + " ".repeat(8 - severity.length());
  }

  /** Further lines are indented, so that no name in a message can pass for an entry of its own. */
  static String paragraph(String entry) {
    return CONTROL_WITHIN_LINE.matcher(entry).replaceAll(" ").replace("\n", "\n    ") + "\n";
  }
}
