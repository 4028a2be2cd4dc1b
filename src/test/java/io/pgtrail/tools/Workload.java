package io.pgtrail.tools;

import io.pgtrail.support.Database;
import java.util.List;

/**
 * A backlog for the benchmark. The server makes it by itself, so no client program is needed.
 *
 * @param initial the tables and rows that both sides start with
 * @param transaction PL/pgSQL for transaction number {@code i}
 */
record Workload(String name, String initial, int transactions, String transaction) {
  private static final String ORDERS =
      """
      CREATE TABLE orders (id bigint PRIMARY KEY, customer int, qty int, price numeric(12,2), status text, note text, updated timestamptz);
      """;

  private static final String ORDER_ROWS =
      """
      INSERT INTO orders SELECT g, g %% 100000, g %% 10, g %% 9973 / 7.0, 'new', md5(g::text), '2026-01-01 UTC'::timestamptz + g * interval '1 s'
      FROM generate_series(%s) g;
      """;

  /** pgbench's TPC-B transaction, at scale 10. */
  private static final Workload OLTP =
      new Workload(
          "oltp",
          pgbench(10),
          200_000,
          """
      DECLARE
        a int := 1 + floor(random() * 1000000); t int := 1 + floor(random() * 100);
        b int := 1 + floor(random() * 10); d int := floor(random() * 10001) - 5000;
      BEGIN
        UPDATE accounts SET abalance = abalance + d WHERE aid = a;
        UPDATE tellers SET tbalance = tbalance + d WHERE tid = t;
        UPDATE branches SET bbalance = bbalance + d WHERE bid = b;
        INSERT INTO history (tid, bid, aid, delta, mtime) VALUES (t, b, a, d, clock_timestamp());
      END;
      """);

  static final Workload BULK =
      new Workload("bulk", ORDERS, 200, ORDER_ROWS.formatted("(i - 1) * 10000 + 1, i * 10000"));

  private static final Workload SCATTER =
      new Workload(
          "scatter",
          ORDERS + ORDER_ROWS.formatted("1, 1000000"),
          500_000,
          """
      DECLARE chosen bigint := 1 + floor(random() * 1000000);
      BEGIN
        UPDATE orders SET qty = qty + 1, status = 'paid', updated = clock_timestamp() WHERE id = chosen;
      END;
      """);

  /** Only the copy waits, as it would for slow storage. */
  static final Workload WAITING =
      new Workload(
          "lanes",
          ORDERS
              + "ALTER TABLE orders ADD CHECK (id % 10 <> 0 OR current_database() <> 'copy' OR pg_sleep(0.001) IS NOT NULL)",
          1000,
          ORDER_ROWS.formatted("(i - 1) * 100 + 1, i * 100"));

  static final List<Workload> ALL = List.of(OLTP, BULK, SCATTER);

  /** The tables and rows of {@code pgbench -i}. */
  static String pgbench(int scale) {
    return """
      CREATE TABLE branches (bid int PRIMARY KEY, bbalance int, filler char(88));
      CREATE TABLE tellers (tid int PRIMARY KEY, bid int, tbalance int, filler char(84));
      CREATE TABLE accounts (aid int NOT NULL, bid int, abalance int, filler char(84));
      CREATE TABLE history (tid int, bid int, aid int, delta int, mtime timestamp, filler char(22));
      ALTER TABLE history REPLICA IDENTITY FULL;
      INSERT INTO branches SELECT g, 0 FROM generate_series(1, %1$d) g;
      INSERT INTO tellers SELECT g, (g - 1) / 10 + 1, 0 FROM generate_series(1, %1$d * 10) g;
      INSERT INTO accounts SELECT g, (g - 1) / 100000 + 1, 0, '' FROM generate_series(1, %1$d * 100000) g;
      ALTER TABLE accounts ADD PRIMARY KEY (aid);
      """
        .formatted(scale);
  }

  void writeBacklog(Database source) {
    source.run(
        "SET synchronous_commit = off",
        "SELECT setseed(0.5)",
        "DO $$ BEGIN FOR i IN 1.."
            + transactions
            + " LOOP "
            + transaction
            + " COMMIT; END LOOP; END $$");
  }
}
