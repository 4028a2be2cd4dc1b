package io.pgtrail.tools;

import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.Rollover;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Proxy;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import io.pgtrail.support.Writer;
import io.pgtrail.trail.Purge;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/**
 * Strikes a running pipeline with random faults, while a reader of the target checks the {@link
 * Bank}'s books. Run by scripts/torture.
 */
public final class Torture {
  private static final String SETTINGS =
      "logical_decoding_work_mem = 256kB\nmax_wal_size = 128MB\n";
  private static final int FAULTS_BETWEEN_PROOFS = 10;

  enum Blow {
    KILL_EXTRACT,
    KILL_REPLICAT,
    FREEZE_EXTRACT,
    FREEZE_REPLICAT,
    CRASH_SOURCE,
    CRASH_TARGET,
    RESTART_SOURCE,
    RESTART_TARGET,
    CUT_SOURCE,
    CUT_TARGET,
    STALL_SOURCE,
    STALL_TARGET,
    LOSE_HOME
  }

  private final Random random;
  private final Bank bank;
  private final Pipeline pipeline;
  private final Proxy toSource;
  private final Proxy toTarget;
  private long audits;
  private boolean confirmsApplied;

  private Torture(long seed, Pipeline pipeline, Proxy toSource, Proxy toTarget) {
    this.random = new Random(seed);
    this.bank = new Bank(seed);
    this.pipeline = pipeline;
    this.toSource = toSource;
    this.toTarget = toTarget;
  }

  /** Takes the number of faults, the most minutes, and a seed. */
  public static void main(String[] arguments) throws IOException {
    long seed = arguments.length > 2 ? Long.parseLong(arguments[2]) : System.currentTimeMillis();
    run(
        arguments.length > 0 ? Integer.parseInt(arguments[0]) : 1000,
        Duration.ofMinutes(arguments.length > 1 ? Long.parseLong(arguments[1]) : 60),
        seed);
  }

  /** Each kind of fault comes once before any comes again. Returns how many there were. */
  static int run(int faults, Duration limit, long seed) throws IOException {
    System.out.println("Torture with seed " + seed);
    try (Server from = Server.forTests(SETTINGS);
        Server to =
            Server.forTests("synchronous_commit = off\nwal_writer_delay = 10s\n" + SETTINGS);
        Proxy toSource = new Proxy(from.port());
        Proxy toTarget = new Proxy(to.port());
        Pipeline pipeline = new Pipeline(from, to)) {
      pipeline.logins(
          "postgres@127.0.0.1:" + toSource.port() + "/" + pipeline.source.name(),
          "postgres@127.0.0.1:" + toTarget.port() + "/" + pipeline.target.name());
      Bank.open(pipeline, true);
      pipeline.shell("ADD MASTERKEY");
      pipeline.home.startManager();
      return new Torture(seed, pipeline, toSource, toTarget)
          .strike(faults, Instant.now().plus(limit));
    }
  }

  private int strike(int faults, Instant deadline) {
    List<Blow> blows = new ArrayList<>();
    int struck = 0;
    try (Writer writer = new Writer(pipeline.source, Duration.ofMillis(5), bank::next)) {
      while (struck < faults && Instant.now().isBefore(deadline)) {
        if (blows.isEmpty()) {
          blows.addAll(List.of(Blow.values()));
          Collections.shuffle(blows, random);
        }
        strike(blows.remove(0));
        audit(random.nextInt(800));
        if (++struck % FAULTS_BETWEEN_PROOFS == 0) {
          awaitCatchUp();
          System.out.printf("%d faults, %d commits, %d audits%n", struck, writer.commits(), audits);
        }
      }
    }
    pipeline.assertSameAfterSync();
    System.out.println(
        "After "
            + struck
            + " faults the target equals the source, and its books have balanced at every look.");
    return struck;
  }

  private void strike(Blow blow) {
    boolean atSource = blow.name().matches(".*(SOURCE|EXTRACT)");
    String group = atSource ? "e1" : "r1";
    Server server = (atSource ? pipeline.source : pipeline.target).server();
    Proxy proxy = atSource ? toSource : toTarget;
    switch (blow) {
      case KILL_EXTRACT, KILL_REPLICAT -> {
        pipeline.home.kill(group);
        if (atSource) {
          Bank.capture(pipeline, random.nextBoolean(), options());
        }
        pipeline.home.start(atSource ? "extract" : "replicat", group);
      }
      case FREEZE_EXTRACT, FREEZE_REPLICAT -> {
        signal("STOP", group);
        audit(random.nextInt(500));
        signal("CONT", group);
      }
      case CRASH_SOURCE, CRASH_TARGET, RESTART_SOURCE, RESTART_TARGET -> {
        server.stop(blow.name().startsWith("CRASH") ? "immediate" : "fast");
        purge();
        server.start();
        if (blow == Blow.CRASH_TARGET) {
          bank.targetHasCrashed();
        }
      }
      case LOSE_HOME -> loseHome();
      case CUT_SOURCE, CUT_TARGET -> proxy.cutAll();
      case STALL_SOURCE, STALL_TARGET -> {
        proxy.setStalled(true);
        audit(random.nextInt(500));
        proxy.setStalled(false);
      }
    }
  }

  /**
   * Half of the Extract's lives have each of these, so that the eager confirmation is struck too.
   */
  private String options() {
    confirmsApplied = random.nextBoolean();
    return (confirmsApplied ? "TRANLOGOPTIONS CONFIRMAPPLIED\n" : "")
        + (random.nextBoolean() ? "ENCRYPTTRAIL\n" : "");
  }

  /**
   * The Replicat dies first, so that the trail is lost with changes that the target lacks. DDL
   * pauses, since a new host cannot work out that which was under way.
   */
  private void loseHome() {
    bank.allowDdl(false);
    if (!confirmsApplied) {
      pipeline.home.kill("e1");
      confirmsApplied = true;
      Bank.capture(pipeline, random.nextBoolean(), "TRANLOGOPTIONS CONFIRMAPPLIED\n");
      pipeline.startExtract();
    }
    awaitCatchUp();
    pipeline.awaitMarker();
    pipeline.home.kill("r1");
    audit(random.nextInt(1500));
    pipeline.home.kill("e1");
    pipeline.home.kill("mgr");
    pipeline.loseHomeAndAdopt();
    bank.allowDdl(true);
    pipeline.startExtract();
    pipeline.startReplicat();
    pipeline.home.startManager();
    // A group's very first start does not wait for a server that is away.
    pipeline.awaitMarker();
  }

  /**
   * Begins a new trail file and removes all that no reader has claimed, so that a claim that is too
   * small shows.
   */
  private void purge() {
    Home home = pipeline.home.home();
    Scratch.unchecked(
        () -> {
          new Rollover(home, new GroupName("e1")).request();
          return Purge.finishedFiles(home.trail("dirdat/aa"), 1, Instant.MAX);
        });
  }

  private void signal(String name, String group) {
    Ran.of(new ProcessBuilder("sh", "-c", "kill -" + name + " " + pipeline.home.pid(group)), "")
        .orFail();
  }

  private void audit(int millis) {
    Instant until = Instant.now().plusMillis(millis);
    pipeline.home.awaitWhileRunning(
        "the next fault", () -> audit() >= -1 && Instant.now().isAfter(until));
  }

  private long audit() {
    purge();
    long transfers = bank.audit(pipeline.target);
    audits += transfers < 0 ? 0 : 1;
    return transfers;
  }

  /** So that the faults keep meeting a pipeline that works. */
  private void awaitCatchUp() {
    long made = Long.parseLong(pipeline.source.query("SELECT transfers FROM totals"));
    pipeline.home.awaitWhileRunning("the target to catch up", () -> audit() >= made);
  }
}
