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
  static final Workload OLTP =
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

  private static final Workload JSONB =
      new Workload(
          "jsonb",
          "CREATE TABLE documents (id bigint PRIMARY KEY, body jsonb)",
          1000,
          """
          INSERT INTO documents SELECT g, (SELECT jsonb_object_agg('field' || k, md5((g + k)::text)) FROM generate_series(1, 44) k)
          FROM generate_series((i - 1) * 100 + 1, i * 100) g;
          """);

  private static final Workload REINSERT =
      new Workload(
          "reinsert",
          """
          CREATE TABLE people (id bigint PRIMARY KEY, email text NOT NULL UNIQUE, name text);
          INSERT INTO people SELECT g, g || '@example.org', md5(g::text) FROM generate_series(1, 200000) g;
          """,
          300_000,
          """
          DECLARE chosen text := (1 + floor(random() * 200000)) || '@example.org';
          BEGIN
            DELETE FROM people WHERE email = chosen;
            INSERT INTO people VALUES (200000 + i, chosen, md5(i::text));
          END;
          """);

  private static final Workload TABLES =
      new Workload(
          "tables",
          """
          DO $$ BEGIN FOR t IN 0..999 LOOP
            EXECUTE format('CREATE TABLE t%1$s (id bigint PRIMARY KEY, qty int, note text);
              INSERT INTO t%1$s SELECT -g, 0, md5(g::text) FROM generate_series(1, 200) g', t);
          END LOOP; END $$
          """,
          250_000,
          """
          EXECUTE format('INSERT INTO t%s VALUES ($1, 1, md5($1::text))', floor(random() * 1000)) USING i;
          EXECUTE format('UPDATE t%s SET qty = qty + 1 WHERE id = $1', floor(random() * 1000)) USING -1 - i % 200;
          """);

  /** A hundred sets of three related tables, of which a few get most of the orders. */
  static final Workload RELATED =
      new Workload(
          "related",
          """
          DO $$ BEGIN FOR t IN 0..99 LOOP
            EXECUTE format($f$
              CREATE TABLE accounts%1$s (id bigint PRIMARY KEY, email text NOT NULL UNIQUE, balance numeric(12,2), profile jsonb);
              CREATE TABLE orders%1$s (id bigint PRIMARY KEY, account bigint NOT NULL REFERENCES accounts%1$s, number text NOT NULL UNIQUE,
                status text, details jsonb, placed timestamptz);
              CREATE INDEX ON orders%1$s (account);
              CREATE TABLE items%1$s (id bigint PRIMARY KEY, of_order bigint NOT NULL REFERENCES orders%1$s, line int, qty int, price numeric(12,2),
                UNIQUE (of_order, line));
              INSERT INTO accounts%1$s SELECT g, g || '@example.org', 0, jsonb_build_object('name', md5(g::text), 'tier', g %% 3) FROM generate_series(1, 500) g;
              CREATE FUNCTION buy%1$s(i bigint, a bigint) RETURNS void LANGUAGE plpgsql AS $b$ BEGIN
                INSERT INTO orders%1$s VALUES (i, a, md5(i::text), 'new', jsonb_build_object('channel', 'web', 'coupon', i %% 97, 'gift', false), now());
                INSERT INTO items%1$s SELECT 3 * i + g, i, g, g + 1, i %% 9973 / 7.0 FROM generate_series(0, i %% 3) g;
                UPDATE accounts%1$s SET balance = balance + 1 WHERE id = a;
                UPDATE orders%1$s SET status = 'paid' WHERE id = (SELECT max(id) FROM orders%1$s WHERE id < i);
                IF i %% 10 = 0 THEN
                  DELETE FROM items%1$s WHERE id = (SELECT max(id) FROM items%1$s WHERE id < 3 * i - 300);
                END IF;
              END $b$ $f$, t);
          END LOOP; END $$
          """,
          100_000,
          """
          EXECUTE format('SELECT buy%s($1, $2)', floor(random() ^ 3 * 100)) USING i, (1 + floor(random() * 500))::bigint;
          """);

  private static final Workload HUGE =
      new Workload("huge", ORDERS, 1, ORDER_ROWS.formatted("1, 5000000"));

  /** Long enough that starting and compiling no longer count for much. */
  private static final Workload SUSTAINED =
      new Workload("sustained", OLTP.initial, 5 * OLTP.transactions, OLTP.transaction);

  static final List<Workload> MAIN = List.of(OLTP, BULK, SCATTER, RELATED);
  static final List<Workload> ALL =
      List.of(OLTP, BULK, SCATTER, SUSTAINED, JSONB, REINSERT, TABLES, RELATED, HUGE);

  Workload times(double factor) {
    return new Workload(name, initial, (int) (transactions * factor), transaction);
  }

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
