package io.pgtrail.command.job;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.command.output.Output;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Collects the last lines that a job prints. Any thread may read them. */
public final class JobOutput implements Output {
  private static final int MAX_LINES = 500;

  private final Deque<String> lines = new ArrayDeque<>();
  private @Nullable Fault lastError;

  @Override
  public void show(Object facts, String text) {
    say(text);
  }

  @Override
  public synchronized void say(String text) {
    text.lines().forEach(lines::add);
    while (lines.size() > MAX_LINES) {
      lines.remove();
    }
  }

  /** The last line of an error is its remedy. */
  @Override
  public synchronized void tell(Code code, String text) {
    say(Output.message(code.severity(), code.id(), text));
    if (code.severity() == Code.Severity.ERROR) {
      lastError =
          new Fault(
              code,
              StringUtils.substringBeforeLast(text, "\n"),
              StringUtils.substringAfterLast(text, "\n"));
    }
  }

  @Override
  public void finish(String command, boolean succeeded) {}

  synchronized List<String> lines() {
    return List.copyOf(lines);
  }

  /** Returns the error with which a command has failed. */
  synchronized Fault lastError() {
    return requireNonNullElse(
        lastError, new Fault(Code.CHECK_FAILED, "The command has failed.", "Its output says why."));
  }
}
