package io.pgtrail.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.command.output.Output;
import io.pgtrail.config.syntax.Line;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Runs a command for the fuzzer, unless it could start a program or open a connection. */
public final class Shell {
  /**
   * The others find neither a login nor a parameter file in the home, and stop after reading their
   * words.
   */
  private static final String REACHING_OUT =
      "SHELL|EDIT PARAMS|START|RESTART|DBLOGIN|OBEY|ADD PEER|.* CREDENTIALSTORE|LOAD REPLICAT|VERIFY REPLICAT|CUTOVER REPLICAT";

  private Shell() {}

  public static void tryHarmless(String line, Path root, Consumer<Fault> refusals)
      throws IOException {
    Home home = new Home(root, Map.of());
    Session session =
        new Session(
            home,
            Output.text(new PrintStream(OutputStream.nullOutputStream(), false, UTF_8)),
            Prompts.NONE);
    for (String text :
        List.of(
            "ADD REPLICAT r1, EXTTRAIL dirdat/aa",
            "ADD EXTRACT p1, EXTTRAILSOURCE dirdat/aa",
            Line.scan(line, 0).text())) {
      try {
        Invocation invocation = Invocation.of(text);
        if (!invocation.command().name().matches(REACHING_OUT)) {
          invocation.run(session);
        }
      } catch (IOException | RuntimeException e) {
        refusals.accept(Fault.of(e));
      }
    }
  }
}
