package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.PgBouncer;
import io.pgtrail.support.PooledClients;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Server;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Times the longest stall of pgbench's transaction through PgBouncer, in a cutover and in its
 * fallback. Any error or lost commit fails it.
 */
final class CutoverBench {
  private static final String MORE_TABLES =
      """
      DO $$ BEGIN FOR t IN 1..%d LOOP EXECUTE format('CREATE TABLE t%%s (id serial PRIMARY KEY, n int)', t); END LOOP; END $$
      """;

  private CutoverBench() {}

  static void measure(Database first, Server targets) {
    for (int tables : List.of(0, 1000)) {
      Database source = first.server().createDatabase("cutover" + tables);
      source.run(Workload.pgbench(1), MORE_TABLES.formatted(tables), "VACUUM ANALYZE");
      Database target = targets.createDatabase(Backlog.COPY);
      measure(source, target, tables);
      target.drop();
      source.drop();
    }
  }

  private static void measure(Database source, Database target, int tables) {
    try (PgBouncer pooler = new PgBouncer(source, "transaction");
        Installation home = Backlog.capture(source, target, Backlog.PLAIN)) {
      home.shell(
          "DBLOGIN USERIDALIAS tgt\nADD CHECKPOINTTABLE\nSTART e1\nLOAD r1, CREATETABLES ALL\nSTART r1");
      PooledClients clients =
          new PooledClients(pooler, 2, Duration.ofMillis(8), () -> transaction(tables));
      double[] stalls = new double[3];
      List<String> commands =
          List.of(
              "CHECK CUTOVER r1, FENCE, REVERSE",
              "CUTOVER r1, FENCE, REVERSE",
              "CUTOVER r1_back_r, FENCE");
      try (clients) {
        for (int i = 0; i < stalls.length; i++) {
          clients.awaitMore();
          clients.takeLongestStall();
          Ran.of(home.command(), commands.get(i) + ", HOOK '" + pooler.hook() + "'\n").orFail();
          clients.awaitMore();
          stalls[i] = clients.takeLongestStall();
        }
      }
      assertThat(
              source.query(
                  "SELECT count(*), sum(delta) = (SELECT sum(abalance) FROM accounts) FROM history"))
          .isEqualTo(clients.commits() + "|t");
      System.out.printf(
          "cutover  %d more tables and sequences, %d commits; longest stall: rehearsal %.2f, cutover %.2f, fallback %.2f%n",
          tables, clients.commits(), stalls[0], stalls[1], stalls[2]);
      home.shell("STOP *\nDELETE REPLICAT * !\nDELETE EXTRACT * !");
    }
  }

  private static String transaction(int tables) {
    ThreadLocalRandom random = ThreadLocalRandom.current();
    return """
        BEGIN; UPDATE accounts SET abalance = abalance + %1$d WHERE aid = %2$d; UPDATE tellers SET tbalance = tbalance + %1$d WHERE tid = %3$d;
        UPDATE branches SET bbalance = bbalance + %1$d WHERE bid = 1; INSERT INTO history (tid, bid, aid, delta, mtime) VALUES (%3$d, 1, %2$d, %1$d, now()); %4$s COMMIT
        """
        .formatted(
            random.nextInt(-5000, 5000),
            random.nextInt(1, 100_001),
            random.nextInt(1, 11),
            tables == 0
                ? ""
                : "INSERT INTO t" + random.nextInt(1, tables + 1) + " DEFAULT VALUES;");
  }
}
