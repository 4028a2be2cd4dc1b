package io.pgtrail.history;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Structure;
import java.nio.file.Files;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One life of a pipeline, made from a seed: writes, DDL, stops, kills, loads, repairs, error rules,
 * filters, brakes, lost homes and slots, and a cutover, in any order. It knows whether anything has
 * given the two sides cause to differ, and holds all that pgtrail says against its own comparison.
 */
public final class History {
  private static final int STEPS = 24;
  private static final List<Code> CAUSED_BY_DRIFT =
      List.of(Code.ROW_MISSING, Code.ROW_DUPLICATE, Code.ROW_REFUSED, Code.DDL_FAILED);
  private static final List<Code> CAUSED_BY_NO_TABLES =
      List.of(Code.TARGET_TABLE_MISSING, Code.DDL_MISMATCH, Code.DDL_FAILED);

  /** What the target has at first. */
  private enum Start {
    NOTHING,
    EMPTY_TABLES,
    A_COPY,
    TABLES_THAT_NOBODY_LOADS
  }

  private final Random random;
  private final Pipeline pipeline;
  private final List<String> steps;
  private final Application application;
  private final Operator operator;
  private final Start start;
  private final String extractOptions;
  private final String replicatOptions;
  private final boolean extractFilters;

  /** The target's OIDs of the tables that have been changed behind pgtrail's back. */
  private final Set<String> drifted = new HashSet<>();

  /** The filter takes the ids above this; null if there is none. */
  private Integer filteredAbove;

  private boolean mayDiffer;
  private boolean hasNewFilter;
  private boolean awaitsFirstLoad;

  private History(long seed, Pipeline pipeline, List<String> steps) {
    this.random = new Random(new SplittableRandom(seed).nextLong());
    this.pipeline = pipeline;
    this.steps = steps;
    application = new Application(pipeline.source, new Random(random.nextLong()), steps::add);
    operator = new Operator(pipeline, steps::add, this::requireTrueCause);
    start =
        pick(
            Start.NOTHING,
            Start.NOTHING,
            Start.EMPTY_TABLES,
            Start.A_COPY,
            Start.A_COPY,
            Start.TABLES_THAT_NOBODY_LOADS);
    extractOptions =
        pick("", "", "DDLOPTIONS MAXIMAGEMB 0\n")
            + pick("", "", "ENCRYPTTRAIL\n")
            + pick("", "TRANLOGOPTIONS CONFIRMAPPLIED\n");
    replicatOptions =
        pick(
                "",
                "",
                "",
                "REPERROR (DEFAULT, DISCARD)\n",
                "REPERROR (DEFAULT, TRANSDISCARD)\n",
                "HANDLECOLLISIONS\n")
            + pick("", "", "APPLY_PARALLELISM 2\n")
            + pick(
                "",
                "",
                "",
                "",
                "STOPBEFORE DELETES 10, TRUNCATE, DROP\n",
                "DEFERAPPLYINTERVAL 1 SECOND\n");
    extractFilters = random.nextBoolean();
    filteredAbove = pick(null, null, 10);
  }

  /** Fails with the seed and all steps. */
  public static void play(long seed) {
    List<String> steps = new CopyOnWriteArrayList<>();
    try (Pipeline pipeline = new Pipeline()) {
      try {
        new History(seed, pipeline, steps).play();
      } catch (AssertionError | RuntimeException e) {
        throw new AssertionError(
            "The history of seed "
                + seed
                + " has failed after these steps:\n"
                + String.join("\n", steps)
                + "\n\n"
                + pipeline.home.attempt("INFO r1").output()
                + "\n"
                + e.getMessage(),
            e);
      }
    }
  }

  @SafeVarargs
  private <T> T pick(T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  private void play() {
    setUp();
    for (int step = 0; step < STEPS; step++) {
      step();
    }
    if (awaitsFirstLoad) {
      firstLoad();
    }
    check(random.nextInt(3) == 0 && !replicatOptions.contains("DEFER"));
    if (filteredAbove == null && random.nextInt(6) == 0) {
      cutOverAndKill();
    }
  }

  private void setUp() {
    steps.add(
        "target: "
            + start
            + "; "
            + (extractOptions + replicatOptions).replace('\n', ' ')
            + "filter: "
            + filteredAbove
            + (extractFilters ? " in e1" : " in r1"));
    pipeline.source.run(Application.FIRST_TABLES, Application.FIRST_ROWS);
    if (start != Start.NOTHING) {
      pipeline.target.run(Application.FIRST_TABLES);
    }
    if (start == Start.A_COPY) {
      pipeline.target.run(
          Application.FIRST_ROWS, "DELETE FROM " + Application.FILTERED + " WHERE NOT " + filter());
    }
    awaitsFirstLoad = start == Start.NOTHING || start == Start.EMPTY_TABLES;
    mayDiffer = start == Start.TABLES_THAT_NOBODY_LOADS;
    if (!awaitsFirstLoad) {
      application.allowViews();
    }
    writeParameters();
    pipeline.shell("ADD MASTERKEY");
    pipeline.setUp();
    operator.startExtract();
    if (!awaitsFirstLoad) {
      operator.startReplicat();
    }
  }

  private String filter() {
    return filteredAbove == null ? "true" : "(id > " + filteredAbove + ")";
  }

  private void writeParameters() {
    String table = "public." + Application.FILTERED;
    pipeline.extractParameters(
        "DDL INCLUDE MAPPED\nDDLOPTIONS ADDTRANDATA\n"
            + extractOptions
            + "TABLE public.*;"
            + (filteredAbove != null && extractFilters
                ? "\nTABLE " + table + ", WHERE " + filter() + ";"
                : ""));
    pipeline.replicatParameters(
        replicatOptions
            + "MAP public.*, TARGET public.*;"
            + (filteredAbove != null && !extractFilters
                ? "\nMAP " + table + ", TARGET " + table + ", WHERE " + filter() + ";"
                : ""));
  }

  private void step() {
    int choice = random.nextInt(104);
    if (choice < 28) {
      application.write();
    } else if (choice < 58) {
      application.migrate();
    } else if (choice < 61) {
      operator.kill("e1");
      application.migrate();
      operator.startExtract();
    } else if (awaitsFirstLoad) {
      stepBeforeFirstLoad(choice);
    } else if (choice < 66) {
      operator.kill("r1");
    } else if (choice < 69) {
      operator.stopReplicat();
    } else if (choice < 75) {
      operator.startReplicat();
    } else if (choice < 83) {
      beside(() -> operator.run(laterLoad()));
    } else if (choice < 86) {
      killLoad(laterLoad());
    } else if (choice < 90) {
      beside(() -> operator.run("VERIFY r1, REPAIR"));
    } else if (choice < 95) {
      drift();
    } else if (choice < 98) {
      changeFilter();
    } else if (choice < 100) {
      check(false);
    } else {
      lose(choice % 2 == 0);
    }
  }

  private void stepBeforeFirstLoad(int choice) {
    if (choice < 68) {
      killLoad(firstLoadCommand());
    } else if (choice < 71) {
      mayDiffer = true;
      operator.startReplicat();
    } else {
      firstLoad();
    }
  }

  private String firstLoadCommand() {
    return "LOAD r1"
        + (start == Start.NOTHING ? ", CREATETABLES" : "")
        + (mayDiffer ? ", REPLACE" : "");
  }

  private void firstLoad() {
    Ran[] ran = new Ran[1];
    beside(() -> ran[0] = operator.run(firstLoadCommand()));
    if (ran[0].status() != 0) {
      operator.run(firstLoadCommand()).orFail();
    }
    awaitsFirstLoad = false;
    application.allowViews();
    if (random.nextBoolean()) {
      operator.startReplicat();
    }
  }

  private String laterLoad() {
    List<String> tables =
        pipeline
            .source
            .query(
                "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') ORDER BY 1")
            .lines()
            .toList();
    int chosen = random.nextInt(1 << 20) % (tables.size() + 2);
    return "LOAD r1"
        + (chosen < tables.size() ? ", TABLE public." + tables.get(chosen) : "")
        + ", REPLACE";
  }

  /** The application goes on meanwhile. */
  private void beside(Runnable command) {
    List<Boolean> migrates = Stream.generate(random::nextBoolean).limit(random.nextInt(4)).toList();
    List<Integer> pauses = random.ints(migrates.size(), 0, 250).boxed().toList();
    CompletableFuture<Void> meanwhile =
        CompletableFuture.runAsync(
            () -> {
              for (int i = 0; i < migrates.size(); i++) {
                LockSupport.parkNanos(Duration.ofMillis(pauses.get(i)).toNanos());
                if (migrates.get(i)) {
                  application.migrate();
                } else {
                  application.write();
                }
              }
            },
            work -> new Thread(work).start());
    try {
      command.run();
    } finally {
      meanwhile.join();
    }
  }

  private void killLoad(String command) {
    String state = pick("LOADING", "CATCHING_UP");
    operator.runAndKill(
        command,
        () ->
            !pipeline
                .target
                .query("SELECT 1 FROM pgtrail.checkpoint_tables WHERE state = '" + state + "'")
                .isEmpty());
  }

  /** Somebody deletes rows on the target. */
  private void drift() {
    List<String> tables =
        pipeline
            .target
            .query(
                "SELECT oid, relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' ORDER BY 2")
            .lines()
            .toList();
    String[] table = tables.get(random.nextInt(1 << 20) % tables.size()).split("\\|", 2);
    steps.add("target: rows of " + table[1] + " are deleted");
    mayDiffer = true;
    try {
      drifted.add(table[0]);
      pipeline.target.run(
          "SET session_replication_role = replica",
          "DELETE FROM " + table[1] + " WHERE id % 2 = 0 AND tableoid = " + table[0]);
    } catch (IllegalStateException gone) {
      steps.add("  it has gone meanwhile");
    }
  }

  /** Only rows are under way at the loss, since DDL in a gap is the operator's to apply. */
  private void lose(boolean isHome) {
    operator.settle();
    operator.kill("r1");
    application.write();
    operator.kill("e1");
    application.write();
    steps.add(isHome ? "the home is lost" : "the slot is lost");
    if (isHome) {
      pipeline.loseHomeAndAdopt();
    } else {
      pipeline.dropSlot();
      operator.run("REGISTER EXTRACT e1, RESET").orFail();
    }
    operator.startExtract();
    operator.startReplicat();
  }

  private void changeFilter() {
    if (filteredAbove != null) {
      filteredAbove = pick(3, 15, 40);
      steps.add("the filter becomes " + filter());
      mayDiffer = true;
      hasNewFilter = true;
      operator.kill(extractFilters ? "e1" : "r1");
      writeParameters();
      operator.startExtract();
    }
  }

  private void requireTrueCause(String abend) {
    steps.add("r1 has abended: " + abend);
    boolean isTrue =
        (replicatOptions.contains("STOPBEFORE") && abend.contains(Code.BRAKED.id()))
            || (mayDiffer && CAUSED_BY_DRIFT.stream().anyMatch(code -> abend.contains(code.id())))
            || (mayDiffer
                && start == Start.NOTHING
                && CAUSED_BY_NO_TABLES.stream().anyMatch(code -> abend.contains(code.id())));
    assertThat(isTrue).as("whether anything has given the Replicat cause to abend").isTrue();
  }

  /** The tables whose rows are not those that the filter takes of the source's. */
  private Set<String> differing() {
    Map<String, String> expected = pipeline.source.fingerprints();
    expected.put(
        Application.FILTERED,
        pipeline.source.query(
            "SELECT count(*), sum(hashtextextended(_row_::text, 0)) FROM "
                + Application.FILTERED
                + " _row_ WHERE "
                + filter()));
    Map<String, String> found = pipeline.target.fingerprints();
    Set<String> differing =
        Stream.concat(expected.keySet().stream(), found.keySet().stream())
            .filter(table -> !Objects.equals(expected.get(table), found.get(table)))
            .collect(Collectors.toCollection(TreeSet::new));
    differing.forEach(
        table ->
            steps.add(
                "  "
                    + table
                    + " has "
                    + found.get(table)
                    + ", and should have "
                    + expected.get(table)));
    return differing;
  }

  /** Of those, the ones that pgtrail could have known of. */
  private Set<String> knowable(Set<String> tables) {
    return tables.stream()
        .filter(
            table ->
                !drifted.contains(
                    pipeline.target.query("SELECT to_regclass('" + table + "')::oid")))
        .collect(toSet());
  }

  private void check(boolean cutsOver) {
    steps.add("check");
    operator.settle();
    Set<String> differing = differing();
    if (!mayDiffer) {
      assertThat(differing).as("the tables that differ with no cause").isEmpty();
    }
    if (cutsOver) {
      Ran cutover = operator.run("CUTOVER r1");
      if (cutover.status() == 0) {
        assertThat(knowable(differing))
            .as("the tables that differ though CUTOVER says safe")
            .isEmpty();
      } else {
        assertThat(differing).as("the tables that differ when CUTOVER says not safe").isNotEmpty();
      }
    }
    List<String> live =
        pipeline
            .target
            .query(
                "SELECT target_table FROM pgtrail.checkpoint_tables WHERE state = 'LIVE' AND lsn > '0/0' OR state = 'LIVE' AND format_version > 1")
            .lines()
            .toList();
    // An Extract's new filter shows only with the next row that passes it.
    assertThat(
            knowable(differing).stream()
                .filter(
                    table ->
                        !(hasNewFilter && extractFilters && table.equals(Application.FILTERED))))
        .as("the tables that differ, of which none may be LIVE")
        .noneMatch(live::contains);
    Ran verify = operator.run("VERIFY r1");
    assertThat(verify.status() == 0)
        .as("whether VERIFY says equal, while these differ: " + differing)
        .isEqualTo(differing.isEmpty());
    if (!differing.isEmpty()) {
      operator.settleAfter(verify);
      assertThat(differing()).as("the tables that differ after the remedies").isEmpty();
    }
    assertThat(Structure.of(pipeline.target, "public"))
        .containsExactlyElementsOf(Structure.of(pipeline.source, "public"));
    mayDiffer = false;
    hasNewFilter = false;
    drifted.clear();
  }

  /** The command is run again as often as it was killed, and one insert must stay one row. */
  private void cutOverAndKill() {
    if (!replicatOptions.replace("APPLY_PARALLELISM 2\n", "").isEmpty()) {
      return;
    }
    pipeline.source.run("CREATE TABLE echo (n int)");
    operator.settle();
    String file =
        pick(
            "conf/r1_back_e.prm",
            "dirchk/R1_BACK_R.grp",
            "dirrpt/R1_BACK_E.rpt",
            "dirrpt/R1_BACK_R.rpt");
    operator.runAndKill("CUTOVER r1, FENCE, REVERSE", () -> Files.exists(pipeline.home.path(file)));
    Ran again = operator.run("CUTOVER r1, FENCE, REVERSE");
    (again.status() != 0 && again.output().contains("Leave REVERSE out")
            ? operator.run("CUTOVER r1, FENCE")
            : again)
        .orFail();
    pipeline.target.run("INSERT INTO echo VALUES (1)");
    Installation.await()
        .alias("the way back")
        .until(() -> !pipeline.source.query("TABLE echo").isEmpty());
    String arrived = pipeline.source.query("SELECT pg_current_wal_lsn()");
    Installation.await()
        .alias("the forward link")
        .until(
            () ->
                pipeline
                    .target
                    .query(
                        "SELECT end_lsn >= '"
                            + arrived
                            + "' FROM pgtrail.checkpoint WHERE lane = 0")
                    .equals("t"));
    assertThat(pipeline.target.query("SELECT count(*) FROM echo"))
        .as("the rows that one insert has become")
        .isEqualTo("1");
  }
}
