package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Server;
import java.time.Duration;
import java.util.Map;
import java.util.function.DoubleConsumer;
import java.util.function.ToDoubleFunction;

/** Times a first copy into an empty database, indexes included, three ways; and VERIFY. */
final class LoadBench {
  private static final String HEAP = "-Xmx128m";

  static final String ORDINARY_TABLES =
      """
      CREATE TABLE customers (id bigint PRIMARY KEY, email text UNIQUE, name text, profile jsonb, joined timestamptz);
      INSERT INTO customers SELECT g, md5(g::text) || '@example.com', 'Customer ' || g, jsonb_build_object('tier', g % 5, 'tags', ARRAY['a', 'b']), now() - g * interval '1 minute'
        FROM generate_series(1, 200000) g;
      CREATE TABLE orders (id bigint PRIMARY KEY, customer bigint, status text, total numeric(12,2), placed timestamptz, note text);
      INSERT INTO orders SELECT g, 1 + g * 7 % 200000, (ARRAY['new', 'paid', 'sent'])[1 + g % 3], g % 100000 / 100.0, now() - g * interval '1 second', md5(g::text)
        FROM generate_series(1, 2000000) g;
      CREATE INDEX ON orders (customer, placed);
      ALTER TABLE orders ADD FOREIGN KEY (customer) REFERENCES customers
      """;

  private static final String INDEXES =
      "SELECT count(*) FROM pg_indexes WHERE schemaname = 'public'";

  private final Database source;
  private final Server targets;
  private final Map<String, String> expected;

  private LoadBench(Database source, Server targets, String tables) {
    this.source = source;
    this.targets = targets;
    source.run(
        tables,
        "VACUUM (FREEZE, ANALYZE)",
        "CREATE PUBLICATION native FOR ALL TABLES",
        "CHECKPOINT");
    expected = source.fingerprints();
  }

  static void measure(String name, String tables, Database source, Server targets) {
    LoadBench bench = new LoadBench(source, targets, tables);
    double[][] times = new double[4][Bench.ROUNDS];
    for (int round = 0; round < Bench.ROUNDS; round++) {
      times[0][round] = bench.into(bench::dumpAndRestore);
      times[1][round] = bench.into(bench::subscribe);
      int current = round;
      times[2][round] =
          bench.into(target -> bench.load(target, verified -> times[3][current] = verified));
    }
    Bench.report(name, "pg_dump | psql", times[0], "LOAD", times[2]);
    Bench.report(name, "native", times[1], "LOAD", times[2]);
    Bench.report(name, "LOAD", times[2], "VERIFY", times[3]);
  }

  private double into(ToDoubleFunction<Database> copy) {
    Database target = targets.createDatabase("copy");
    target.run("CHECKPOINT");
    double seconds = copy.applyAsDouble(target);
    assertThat(target.fingerprints()).as("the target's rows").isEqualTo(expected);
    assertThat(target.query(INDEXES)).isEqualTo(source.query(INDEXES));
    target.drop();
    return seconds;
  }

  private void pipe(Database target, String options) {
    Ran.of(
            new ProcessBuilder(
                "sh",
                "-c",
                "%1$s/pg_dump --no-publications %2$s postgresql://%3$s | %1$s/psql -qX -v ON_ERROR_STOP=1 postgresql://%4$s"
                    .formatted(
                        Server.programs(),
                        options,
                        source.address("postgres"),
                        target.address("postgres"))),
            "")
        .orFail();
  }

  private double dumpAndRestore(Database target) {
    return Bench.seconds(() -> pipe(target, ""));
  }

  /** As its manual has it: the schema first, and then the subscription. */
  private double subscribe(Database target) {
    double seconds =
        Bench.seconds(
            () -> {
              pipe(target, "--schema-only");
              target.run(
                  "CREATE SUBSCRIPTION native CONNECTION 'postgresql://"
                      + source.address("postgres")
                      + "' PUBLICATION native");
              Installation.await()
                  .pollInterval(Duration.ofMillis(100))
                  .until(
                      () ->
                          target
                              .query(
                                  "SELECT bool_and(srsubstate IN ('f', 's', 'r')) FROM pg_subscription_rel")
                              .equals("t"));
            });
    Installation.await()
        .until(
            () ->
                target
                    .query("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
                    .equals("t"));
    target.run("DROP SUBSCRIPTION native");
    return seconds;
  }

  private double load(Database target, DoubleConsumer verified) {
    try (Installation home = Backlog.capture(source, target, "MAP *.*, TARGET *.*;")) {
      home.shell("DBLOGIN USERIDALIAS tgt\nADD CHECKPOINTTABLE\nSTART e1");
      home.setEnvironment("PGTRAIL_JAVA_OPTS", HEAP);
      double seconds =
          Bench.seconds(() -> Ran.of(home.command("load", "r1", "createtables"), "").orFail());
      home.shell("START r1");
      verified.accept(Bench.seconds(() -> Ran.of(home.command("verify", "r1"), "").orFail()));
      home.shell("STOP *\nDELETE *");
      return seconds;
    }
  }
}
