package io.pgtrail.migrate.cutover;

import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.login.Address;
import io.pgtrail.runtime.concurrent.Program;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Map;

/**
 * The operator's program that holds a pooler's clients, points it at the target, and lets them go
 * on. It is stored with the cutover's record, so that the clients can be released after a kill even
 * while a server is down.
 *
 * @param source the variables that tell the program where the source is
 */
public record Hook(
    String commandLine, Duration timeout, Map<String, String> source, Map<String, String> target) {
  static Hook of(String commandLine, Duration timeout, Endpoint source, Endpoint target) {
    return new Hook(commandLine, timeout, variables(source), variables(target));
  }

  private static Map<String, String> variables(Endpoint reached) {
    return Map.of(
        "PGTRAIL_HOST",
        Address.hostOf(reached.hosts()),
        "PGTRAIL_PORT",
        Address.portOf(reached.hosts()),
        "PGTRAIL_DATABASE",
        reached.database());
  }

  /** Fails if the line begins with a plain name that is no program. It does not run the line. */
  static void requireProgram(Home home, String commandLine) throws IOException {
    String first = inShell(home, commandLine).strip().split("\\s", 2)[0];
    if (first.isEmpty()
        || (first.matches("[\\w./+-]+")
            && new Program("test -x \"$(command -v -- " + first + ")\"", home.root(), Map.of())
                    .run(CutoverOrder.USUAL_TIMEOUT)
                    .failure()
                != null)) {
      throw new Fault(
          Code.HOOK_FAILED,
          "The hook '" + first + "' is no program that can be run.",
          "Give its path, which may be relative to the home, and make it executable.");
    }
  }

  /** A path with spaces is one word, if there is such a file. */
  private static String inShell(Home home, String commandLine) {
    return commandLine.contains(" ") && Files.isRegularFile(home.resolve(commandLine))
        ? "'" + commandLine.replace("'", "'\\''") + "'"
        : commandLine;
  }

  void pause(Home home) throws IOException {
    run(home, "pause", source);
  }

  void switchOver(Home home) throws IOException {
    run(home, "switch", target);
  }

  void resumeOnSource(Home home) throws IOException {
    run(home, "resume", source);
  }

  void resumeOnTarget(Home home) throws IOException {
    run(home, "resume", target);
  }

  private void run(Home home, String step, Map<String, String> server) throws IOException {
    String failure =
        new Program(inShell(home, commandLine) + " " + step, home.root(), server)
            .run(timeout)
            .failure();
    if (failure != null) {
      throw new Fault(
          Code.HOOK_FAILED,
          "The hook's " + step + " " + Secrets.mask(failure) + ".",
          step.equals("resume")
              ? "The clients may still be held: let them go on by hand, to "
                  + server.get("PGTRAIL_HOST")
                  + ":"
                  + server.get("PGTRAIL_PORT")
                  + "."
              : "Mend that, or raise TIMEOUT; then run CUTOVER again.");
    }
  }
}
