package io.pgtrail.history;

import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import io.pgtrail.model.Code;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Ran;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Runs a pipeline's commands and processes, and in trouble does just what pgtrail prints. */
final class Operator {
  private static final Pattern COMMAND =
      Pattern.compile(
          "(LOAD|VERIFY) REPLICAT R1(, (TABLE \\w+\\.\\w+|REPLACE|CREATETABLES|REPAIR))*|VERIFY with REPAIR|LOAD with CREATETABLES|START EXTRACT E1|APPLYTRANSACTION");
  private static final Pattern MENDS_ITSELF =
      Pattern.compile("loads it by itself|is LOADING|is CATCHING_UP");
  private static final int MAX_REMEDIES = 25;
  private static final Duration MAX_COMMAND_TIME = Duration.ofMinutes(3);

  /** Another build's commands cannot run in this JVM. */
  private static final boolean RUNS_ANOTHER_BUILD =
      Boolean.getBoolean("pgtrail.history.anotherBuild");

  private final Pipeline pipeline;
  private final Installation home;
  private final Consumer<String> log;
  private final Consumer<String> onAbend;

  /** {@code onAbend} gets the Replicat's last words, and fails unless their cause is true. */
  Operator(Pipeline pipeline, Consumer<String> log, Consumer<String> onAbend) {
    this.pipeline = pipeline;
    this.home = pipeline.home;
    this.log = log;
    this.onAbend = onAbend;
  }

  Ran run(String command) {

    log.accept(command);
    Ran ran = assertTimeoutPreemptively(MAX_COMMAND_TIME, () -> attempt(command), command);
    if (ran.status() != 0) {
      log.accept("  failed: " + errorOf(ran.failure()));
    }
    return ran;
  }

  private Ran attempt(String commands) {
    return RUNS_ANOTHER_BUILD ? Ran.of(home.command(), commands + "\n") : home.attempt(commands);
  }

  private static String errorOf(String output) {
    return output.substring(output.indexOf("ERROR")).strip();
  }

  /** Kills the command once the condition holds, unless it has ended before. */
  void runAndKill(String command, Callable<Boolean> when) {

    log.accept(command + " (to be killed)");
    home.startAs("task", command.split(" "));
    Installation.await()
        .pollInterval(Duration.ofMillis(10))
        .until(() -> !home.isAlive("task") || when.call());
    log.accept(
        home.isAlive("task")
            ? "  killed"
            : "  it had ended: "
                + home.stderr("task").strip().lines().reduce((first, last) -> last).orElse(""));
    home.kill("task");
  }

  void startExtract() {
    if (home.hasEnded("e1")) {
      throw new AssertionError("The Extract has ended:\n" + home.stderr("e1"));
    }
    if (!home.isAlive("e1")) {
      log.accept("start e1");
      pipeline.startExtract();
      awaitStart("e1");
    }
  }

  /** One that has abended stays so. */
  void startReplicat() {
    if (!home.isAlive("r1") && !home.hasEnded("r1")) {
      log.accept("start r1");
      pipeline.startReplicat();
      awaitStart("r1");
    }
  }

  private void awaitStart(String group) {
    Installation.await()
        .until(
            () ->
                home.hasEnded(group)
                    || home.stderr(group)
                        .matches("(?s).*(Reading from|Capturing|waits|Trying again).*"));
  }

  void kill(String group) {
    if (home.isAlive(group)) {
      log.accept("kill " + group);
      home.kill(group);
    }
  }

  void stopReplicat() {
    if (home.isAlive("r1")) {
      log.accept("stop r1");
      Ran ended = home.interrupt("r1");
      if (ended.status() != 0) {
        onAbend.accept(errorOf(ended.failure()));
      }
    }
  }

  /**
   * Returns once both groups run, the target has all that the source has committed, and INFO asks
   * for nothing.
   */
  void settle() {
    for (int remedies = 0; remedies < MAX_REMEDIES; remedies++) {
      String trouble = awaitTroubleOrPeace();
      if (trouble.isEmpty()) {
        return;
      }
      follow(trouble, 0);
    }
    throw new AssertionError("The remedies do not end.");
  }

  /** The first release names the remedy for a difference only in VERIFY's own output. */
  void settleAfter(Ran verify) {
    if (RUNS_ANOTHER_BUILD) {
      follow(errorOf(verify.output()), 0);
    }
    settle();
  }

  private String awaitTroubleOrPeace() {
    startExtract();
    startReplicat();
    AtomicReference<String> warnings = new AtomicReference<>("");
    String[] end = {mark()};
    Installation.await()
        .alias("the Replicat to catch up")
        .until(
            () -> {
              startExtract();
              if (home.hasEnded("r1")) {
                return true;
              }
              if (!pipeline
                  .target
                  .query("SELECT end_lsn > '" + end[0] + "' FROM pgtrail.checkpoint WHERE lane = 0")
                  .equals("t")) {
                return false;
              }
              boolean isLoading =
                  !pipeline
                      .target
                      .query(
                          "SELECT 1 FROM pgtrail.checkpoint_tables WHERE state IN ('LOADING', 'CATCHING_UP')")
                      .isEmpty();
              warnings.set(
                  attempt("INFO r1").orFail().replaceFirst("(?s).*?(?=\nWarning|\\z)", ""));
              if (isLoading && RUNS_ANOTHER_BUILD) {
                return true;
              }
              if (isLoading || MENDS_ITSELF.matcher(warnings.get()).find()) {
                end[0] = mark();
                return false;
              }
              return true;
            });
    if (!home.hasEnded("r1")) {
      return warnings.get().strip();
    }
    String abend = errorOf(home.awaitExit("r1").failure());
    onAbend.accept(abend);
    return abend;
  }

  /** Commits something, and returns an LSN before that. */
  private String mark() {
    String before = pipeline.source.query("SELECT pg_current_wal_insert_lsn()");
    pipeline.source.run("INSERT INTO marker.beat SELECT coalesce(max(n), 0) + 1 FROM marker.beat");
    return before;
  }

  /**
   * Runs the first command that the text names; and if that fails, what its error names, before it
   * is tried again.
   */
  void follow(String text, int depth) {
    Matcher named = COMMAND.matcher(text);
    if (depth > 4 || !named.find()) {
      throw new AssertionError("There is no remedy that works in:\n" + text);
    }
    log.accept("following: " + text.lines().findFirst().orElse(""));
    if (named.group().startsWith("START")) {
      startExtract();
      return;
    }
    if (named.group().equals("APPLYTRANSACTION")) {
      pipeline.releaseBrake();
      return;
    }
    String command =
        switch (named.group()) {
          case "VERIFY with REPAIR" -> "VERIFY r1, REPAIR";
          case "LOAD with CREATETABLES" -> "LOAD r1, CREATETABLES";

          default -> named.group();
        };
    Ran ran = run(command);
    // A table that the source no longer has needs nothing, and INFO must then stop asking for it.
    if (ran.status() != 0 && !ran.output().contains(Code.TABLE_UNKNOWN.id())) {
      String error = errorOf(ran.output());
      // The refusal of rows names REPLACE as an option to add.
      follow(
          error.contains(Code.TARGET_NOT_EMPTY.id())
              ? command.replace("LOAD r1", "LOAD REPLICAT R1") + ", REPLACE"
              : error,
          depth + 1);
    }
  }
}
