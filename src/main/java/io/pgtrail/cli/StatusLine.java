package io.pgtrail.cli;

import io.pgtrail.command.output.Output;
import io.pgtrail.command.output.ProgressReport;
import java.time.Duration;

/** Shows progress on a terminal, as one line with a bar that is redrawn in place. */
final class StatusLine implements ProgressReport.Display {
  private static final int BAR_WIDTH = 20;

  @Override
  public Duration interval() {
    return Duration.ofMillis(200);
  }

  @Override
  public String bar(double share) {
    int filled = (int) (share * BAR_WIDTH);
    return " [" + "#".repeat(filled) + "-".repeat(BAR_WIDTH - filled) + "]";
  }

  @Override
  public void show(String line, Output output) {
    output.status(line);
  }
}
