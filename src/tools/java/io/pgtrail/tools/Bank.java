package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.support.Database;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Scratch;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Random;

/**
 * An application whose books balance after each of its transactions: transfers with a keyless
 * ledger, large transactions, rollbacks to savepoints, and DDL. Its tables stay about the same
 * size.
 */
final class Bank {
  static final String TABLES =
      """
      CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
      INSERT INTO accounts SELECT g, 0 FROM generate_series(0, 99) g;
      CREATE TABLE ledger (amount int, note text);
      ALTER TABLE ledger REPLICA IDENTITY FULL;
      CREATE TABLE totals (id int PRIMARY KEY, transfers bigint, entries bigint);
      INSERT INTO totals VALUES (1, 0, 0)
      """;

  private static final String ENTRIES =
      """
      INSERT INTO ledger SELECT sign * %2$d, repeat('x', 100) FROM unnest('{1,-1}'::int[]) sign, generate_series(1, %1$d);
      UPDATE totals SET transfers = transfers + 1, entries = entries + 2 * %1$d;
      """;

  private final Random random;
  private long lastTransfers;
  private volatile boolean allowsDdl = true;

  Bank(long seed) {
    random = new Random(seed);
  }

  void allowDdl(boolean allows) {
    allowsDdl = allows;
  }

  /** The SQL of the next transaction, for one writer. */
  String next() {
    int amount = 1 + random.nextInt(1000);
    int drawn = random.nextInt(400);
    int kind = allowsDdl || drawn > 4 ? drawn : drawn % 2;
    String middle =
        switch (kind) {
          case 0 -> ENTRIES.formatted(3000, amount);
          case 1 ->
              "SAVEPOINT undone; INSERT INTO ledger SELECT 1 FROM generate_series(1, 6000); ROLLBACK TO undone;";
          case 2 -> "ALTER TABLE ledger ADD IF NOT EXISTS extra int DEFAULT " + amount + ";";
          case 3 -> "ALTER TABLE ledger DROP IF EXISTS extra;";
          case 4 ->
              "DROP TABLE IF EXISTS statement; CREATE TABLE statement AS SELECT * FROM accounts;";
          case 5 ->
              "UPDATE ledger SET amount = -amount WHERE abs(amount) % 100 = " + amount % 100 + ";";
          case 6, 7 ->
              "WITH gone AS (DELETE FROM ledger WHERE abs(amount) % 2 = "
                  + amount % 2
                  + " RETURNING 1) UPDATE totals SET entries = entries - (SELECT count(*) FROM gone);";
          default -> ENTRIES.formatted(1, amount);
        };
    String entry = "UPDATE accounts SET balance = balance + %d WHERE id = %d;";
    return "BEGIN;"
        + entry.formatted(amount, random.nextInt(100))
        + middle
        + entry.formatted(-amount, random.nextInt(100))
        + "COMMIT";
  }

  /**
   * Looks at a copy once. Returns how many transfers it has, which falls only by a crash of the
   * copy; -1 if it is away or busy with DDL.
   */
  long audit(Database copy) {
    String[] books;
    try (Connection connection = copy.connect()) {
      // DDL may rewrite a table, which a snapshot from before would find empty.
      Sql.execute(
          connection,
          "BEGIN; SET lock_timeout = 200; LOCK accounts, ledger, totals IN ACCESS SHARE MODE");
      books =
          Database.query(
                  connection,
                  "SELECT transfers, (SELECT sum(balance) FROM accounts), sum, entries - count FROM totals, (SELECT coalesce(sum(amount), 0) AS sum, count(*) FROM ledger) l")
              .split("\\|", 2);
    } catch (SQLException e) {
      assertThat(SqlFaults.isTransient(e)).as(e.toString()).isTrue();
      return -1;
    } catch (IllegalStateException serverIsDown) {
      return -1;
    }
    assertThat(books[1])
        .as("the balances, the ledger's sum, and the entries that it lacks")
        .isEqualTo("0|0|0");
    assertThat(Long.parseLong(books[0])).as("transfers").isGreaterThanOrEqualTo(lastTransfers);
    lastTransfers = Long.parseLong(books[0]);
    return lastTransfers;
  }

  /**
   * A crash of the target undoes the commits that it had not flushed, so its count may fall then.
   */
  void targetHasCrashed() {
    lastTransfers = 0;
  }

  /** Sets up the tables, a link that carries DDL, and a Manager that purges, and starts all. */
  static void open(Pipeline pipeline, boolean streaming) {
    pipeline.both(TABLES);
    capture(pipeline, streaming, "");
    pipeline.setUp();
    pipeline.home.write(
        "conf/mgr.prm",
        "PORT " + Scratch.freePort() + "\nPURGEOLDEXTRACTS dirdat/*, USECHECKPOINTS\n");
    pipeline.sync();
  }

  static void capture(Pipeline pipeline, boolean streaming, String options) {
    pipeline.extractParameters(
        options
            + "TRANLOGOPTIONS STREAMINGOPTIONS (streaming="
            + (streaming ? "on" : "off")
            + ";)\nDDL INCLUDE MAPPED\nDDLOPTIONS ADDTRANDATA\nTABLE public.*;");
  }
}
