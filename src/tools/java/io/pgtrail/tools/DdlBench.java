package io.pgtrail.tools;

import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.IntStream;

/** What the capture of DDL costs the application, in a database of 5,000 tables. */
final class DdlBench {
  private static final int TABLES = 5000;
  private static final int STATEMENTS = 1000;

  private DdlBench() {}

  /** Seconds for a thousand statements are milliseconds for one. */
  static void measure(Database source) {
    source.run(
        "DO $$ BEGIN FOR i IN 1..%d LOOP EXECUTE format('CREATE TABLE t%%s (id int PRIMARY KEY, n int, v text)', i); COMMIT; END LOOP; END $$"
            .formatted(TABLES),
        "VACUUM ANALYZE");
    Map<String, String> statements = new LinkedHashMap<>();
    statements.put("alter", "ALTER TABLE t%1$d ADD c%2$d int");
    statements.put("temp", "CREATE TEMP TABLE brief (id int PRIMARY KEY); DROP TABLE brief");
    statements.put("dml", "INSERT INTO t%1$d VALUES (%2$d)");
    Map<String, double[][]> seconds = new LinkedHashMap<>();
    try (Installation home = new Installation()) {
      home.write(
          "conf/e1.prm",
          "USERID " + source.address("postgres") + "\nEXTTRAIL dirdat/aa\nDDL\nTABLE public.*;");
      home.shell("REGISTER EXTRACT e1");
      for (int run = 0; run < 2 * Bench.ROUNDS; run++) {
        int on = run % 2;
        for (String trigger :
            source.query("SELECT evtname FROM pg_event_trigger").lines().toList()) {
          source.run("ALTER EVENT TRIGGER " + trigger + (on == 1 ? " ENABLE ALWAYS" : " DISABLE"));
        }
        int column = run;
        for (Map.Entry<String, String> statement : statements.entrySet()) {
          String[] script =
              IntStream.rangeClosed(1, STATEMENTS)
                  .mapToObj(table -> statement.getValue().formatted(table, column))
                  .toArray(String[]::new);
          seconds
                  .computeIfAbsent(statement.getKey(), unused -> new double[2][Bench.ROUNDS])[on][
                  run / 2] =
              Bench.seconds(() -> source.run(script));
        }
      }
      home.shell("DBLOGIN USERID " + source.address("postgres") + "\nUNREGISTER EXTRACT e1");
    }
    seconds.forEach(
        (name, both) -> Bench.report("ddl", "1,000 " + name, both[0], "with capture", both[1]));
  }
}
