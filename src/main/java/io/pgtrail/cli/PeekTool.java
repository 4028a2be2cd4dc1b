package io.pgtrail.cli;

import io.pgtrail.command.output.Output;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code pgtrail peek}: shows what waits in a slot. */
@CommandLine.Command(
    name = "peek",
    description =
        "Prints what waits in a slot, an Extract's or any other, without advancing it or disturbing its reader.")
public final class PeekTool implements Tool {
  @Parameters(arity = "0..1", paramLabel = "EXTRACT", description = "The Extract whose slot it is.")
  private @Nullable String extract;

  @Option(
      names = "--source",
      paramLabel = "URL",
      description = "For another slot: its database, or an alias of the credential store.")
  private @Nullable String source;

  @Option(
      names = "--slot",
      paramLabel = "NAME",
      description = "That slot. Its own plugin does not matter.")
  private @Nullable String slot;

  @Option(
      names = "--publication",
      paramLabel = "NAME",
      description = "What to show of it; by default all publications. May be repeated.")
  private List<String> publications = new ArrayList<>();

  @CommandLine.Mixin private ViewOptions options = new ViewOptions();

  @Override
  public boolean run(Home home, Output output, @Nullable Keyboard keyboard) throws IOException {
    options.view(
        home,
        keyboard != null,
        viewer -> {
          if (extract != null && source == null && slot == null && publications.isEmpty()) {
            viewer.peek(new GroupName(extract));
          } else if (extract == null && source != null && slot != null) {
            viewer.peek(source, slot, publications);
          } else {
            throw new Fault(
                Code.BAD_COMMAND,
                "It is not clear which slot is meant.",
                "Name an Extract alone, or give --source and --slot.");
          }
        });
    return true;
  }
}
