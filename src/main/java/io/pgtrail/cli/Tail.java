package io.pgtrail.cli;

import io.pgtrail.command.output.Output;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Parameters;

/** {@code pgtrail tail}: follows a trail. */
@CommandLine.Command(
    name = "tail",
    description =
        "Prints a trail's changes as they arrive. With an LSN it begins in the oldest file that is left. It consumes nothing.")
public final class Tail implements Tool {
  @Parameters(paramLabel = "TRAIL", description = "Such as dirdat/aa.")
  private String trail = "";

  @CommandLine.Mixin private ViewOptions options = new ViewOptions();

  @Override
  public boolean run(Home home, Output output, @Nullable Keyboard keyboard) throws IOException {
    options.view(
        home,
        keyboard != null,
        viewer -> viewer.follow(home.resolve(trail), Output.text(System.err)));
    return true;
  }
}
