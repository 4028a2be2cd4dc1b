package io.pgtrail.runtime.log;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.spi.ContextAwareBase;
import io.pgtrail.config.syntax.Secrets;

/**
 * Connects SLF4J's loggers to {@link Diagnostics}. Logback finds this class as a service, and would
 * otherwise print to stdout, where it would corrupt events and JSON.
 */
public final class LogbackSetup extends ContextAwareBase implements Configurator {
  @Override
  public ExecutionStatus configure(LoggerContext context) {
    Level level =
        Diagnostics.LEVEL == null ? Level.OFF : Level.convertAnSLF4JLevel(Diagnostics.LEVEL);
    Logger root = context.getLogger(Logger.ROOT_LOGGER_NAME);
    root.setLevel(level);
    Log.attach(root, event -> Diagnostics.write(entry(event)));
    if (level.equals(Level.DEBUG)) {
      // Jetty's debug log dumps raw requests in fragments, where no mask can find the passwords and
      // cookies.
      context.getLogger("org.eclipse.jetty").setLevel(Level.INFO);
    }
    return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
  }

  private static String entry(ILoggingEvent event) {
    String text =
        "[%s] %s: %s"
            .formatted(event.getThreadName(), event.getLoggerName(), event.getFormattedMessage());
    if (event.getThrowableProxy() != null) {
      text += "\n" + ThrowableProxyUtil.asString(event.getThrowableProxy());
    }
    return Log.paragraph(Log.prefix(event) + Secrets.mask(text).stripTrailing());
  }
}
