package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import io.pgtrail.support.Writer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;

/**
 * A live pipeline between two throwaway servers, with a kill in the middle. Run by scripts/demo.
 */
public final class Demo {
  private static final int ACCOUNTS = 1000;

  private static final String TABLES =
      """
      CREATE TABLE accounts (id int PRIMARY KEY, balance numeric(12,2) NOT NULL);
      CREATE TABLE transfers (at timestamptz, payer int, payee int, amount numeric(12,2));
      """;

  private final Installation home;
  private final Database source;
  private final Database target;

  private Demo(Installation home, Database source, Database target) {
    this.home = home;
    this.source = source;
    this.target = target;
  }

  public static void main(String[] arguments) throws Exception {
    boolean keep = List.of(arguments).equals(List.of("--keep"));
    if (!keep && arguments.length > 0) {
      System.err.println("Usage: scripts/demo [--keep]");
      System.exit(2);
    }
    step("Starting two throwaway PostgreSQL servers");
    Server sourceServer = new Server("");
    Server targetServer = new Server("");
    Installation home = new Installation();
    Scratch.atExit(home::close);
    Demo demo =
        new Demo(home, sourceServer.createDatabase("bank"), targetServer.createDatabase("bank"));
    System.out.println(
        "PostgreSQL "
            + sourceServer.version()
            + ": the source on port "
            + sourceServer.port()
            + ", the target on "
            + targetServer.port()
            + ".");
    demo.setUp();
    demo.runAndKill();
    demo.compare();
    if (keep) {
      demo.keep();
      // The servers and the groups are other processes, and stay only if the clean-up does not run.
      Runtime.getRuntime().halt(0);
    }
    step("Cleaning up. Run scripts/demo --keep to leave it running");
  }

  private void setUp() {
    step("Setting up an Extract and a Replicat");
    source.run(TABLES);
    target.run(TABLES);
    file("conf/e1.prm", "EXTRACT e1\nUSERIDALIAS src\nEXTTRAIL dirdat/aa\nTABLE public.*;\n");
    file("conf/r1.prm", "REPLICAT r1\nUSERIDALIAS tgt\nMAP public.*, TARGET public.*;\n");
    type(
        "ADD CREDENTIALSTORE",
        "ALTER CREDENTIALSTORE ADD USER " + source.address("postgres") + " ALIAS src",
        "ALTER CREDENTIALSTORE ADD USER " + target.address("postgres") + " ALIAS tgt");
    type(
        "DBLOGIN USERIDALIAS src",
        "ADD TRANDATA public.*",
        "REGISTER EXTRACT e1",
        "ADD EXTRACT e1, TRANLOG, BEGIN NOW",
        "ADD EXTTRAIL dirdat/aa, EXTRACT e1");
    type("DBLOGIN USERIDALIAS tgt", "ADD CHECKPOINTTABLE", "ADD REPLICAT r1, EXTTRAIL dirdat/aa");
    type("START ER *");
  }

  private void runAndKill() throws IOException {
    step("Moving money between " + ACCOUNTS + " accounts on the source");
    source.run("INSERT INTO accounts SELECT g, 1000 FROM generate_series(1, " + ACCOUNTS + ") g");
    Random random = new Random();
    try (Writer transfers = new Writer(source, Duration.ofMillis(1), () -> transfer(random))) {
      transfers.awaitMore(1000);
      type("INFO ALL", "LAG ER *");
      step("Killing Replicat with SIGKILL while the transfers go on");
      ProcessHandle.of(Observed.of(home.home(), new GroupName("r1")).pid())
          .orElseThrow()
          .destroyForcibly();
      transfers.awaitMore(1000);
      type("INFO ALL", "START REPLICAT r1");
      transfers.awaitMore(1000);
    }
  }

  private static String transfer(Random random) {
    return """
        UPDATE accounts SET balance = balance - %3$d WHERE id = %1$d;
        UPDATE accounts SET balance = balance + %3$d WHERE id = %2$d;
        INSERT INTO transfers VALUES (now(), %1$d, %2$d, %3$d)
        """
        .formatted(
            1 + random.nextInt(ACCOUNTS), 1 + random.nextInt(ACCOUNTS), 1 + random.nextInt(100));
  }

  private void compare() {
    step("Comparing the two sides");
    String count = "SELECT count(*) FROM transfers";
    long transfers = Long.parseLong(source.query(count));
    Installation.await()
        .alias("the target to catch up")
        .until(() -> Long.parseLong(target.query(count)) >= transfers);
    System.out.printf("%-8s %-10s %6s  %s%n", "side", "table", "rows", "hash of all rows");
    Map<String, String> expected = source.fingerprints();
    Map<String, String> found = target.fingerprints();
    for (String table : expected.keySet()) {
      System.out.printf(
          "%-8s %-10s %6s  %s%n",
          "source",
          table,
          expected.get(table).split("\\|", 2)[0],
          expected.get(table).split("\\|", 2)[1]);
      System.out.printf(
          "%-8s %-10s %6s  %s%n",
          "target",
          table,
          found.get(table).split("\\|", 2)[0],
          found.get(table).split("\\|", 2)[1]);
    }
    assertThat(found).isEqualTo(expected);
    System.out.println(
        "Both sides are equal. The table transfers has no key, so a change applied twice would show.");
  }

  private void keep() throws IOException {
    String pgtrail = System.getProperty("pgtrail.launcher") + " --home " + home.home();
    home.write(
        "stop",
        "#!/bin/sh\n"
            + pgtrail
            + " 'STOP MANAGER'\n"
            + pgtrail
            + " 'STOP ER *'\n"
            + Server.removalScript(source.server(), target.server())
            + "rm -rf "
            + home.home()
            + "\n");
    Files.setPosixFilePermissions(home.path("stop"), PosixFilePermissions.fromString("rwx------"));
    int port = Scratch.freePort();
    String password = UUID.randomUUID().toString().substring(0, 13);
    home.write(
        "conf/mgr.prm",
        "PORT " + Scratch.freePort() + "\nWEBPORT " + port + "\nPURGEOLDEXTRACTS dirdat/*\n");
    home.shell("ADD USER demo, OPERATOR, PASSWORD " + password + "\nSTART MANAGER");
    step("It keeps running");
    System.out.println(
        "  The console: https://127.0.0.1:" + port + "/ as demo, with the password " + password);
    System.out.println("  The source:  psql postgresql://" + source.address("postgres"));
    System.out.println("  The target:  psql postgresql://" + target.address("postgres"));
    System.out.println("  The shell:   " + pgtrail);
    System.out.println("  To stop it and remove it all:  " + home.path("stop"));
  }

  private void file(String path, String text) {
    home.write(path, text);
    System.out.println(path + ":\n" + text.indent(4));
  }

  private void type(String... commands) {
    List.of(commands).forEach(command -> System.out.println("pgtrail> " + command));
    System.out.println(Ran.of(home.command(), String.join("\n", commands)).orFail());
  }

  private static void step(String title) {
    System.out.println("\n== " + title + "\n");
  }
}
