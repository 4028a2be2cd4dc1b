package io.pgtrail.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.postgres.Sql;
import io.pgtrail.support.DdlTestBase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class DdlPropertyIT extends DdlTestBase {
  private static final int ROUNDS = 4;
  private static final int TRANSACTIONS = 80;

  /** -Dpgtrail.seeds=n tries more. */
  static LongStream seeds() {
    return LongStream.rangeClosed(1, Long.getLong("pgtrail.seeds", 3));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void anyMixOfDdlAndDmlEndsEqualThoughBothProcessesAreKilled(long seed) throws SQLException {
    begin("");
    Migrations migrations = new Migrations(seed);
    try (Connection session = source.connect()) {
      for (int round = 0; round < ROUNDS; round++) {
        int killAt = migrations.below(TRANSACTIONS);
        for (int transaction = 0; transaction < TRANSACTIONS; transaction++) {
          Sql.execute(session, "BEGIN");
          for (int left = migrations.below(6); left >= 0; left--) {
            attempt(session, migrations.statement());
          }
          Sql.execute(session, migrations.below(10) == 0 ? "ROLLBACK" : "COMMIT");
          if (transaction == killAt) {
            home.requireRunning();
            home.kill(round % 2 == 0 ? "e1" : "r1");
          }
        }
        assertSameStructureAndRows();
      }
    }
    assertThat(pipeline.shell("VIEW DDL r1").lines().filter(line -> line.contains("APPLIED")))
        .hasSizeGreaterThan(40);
  }

  /** A statement may fail, but never in the capture. */
  private static void attempt(Connection session, String statement) throws SQLException {
    try {
      Sql.execute(session, "SAVEPOINT s; " + statement + "; RELEASE s");
    } catch (SQLException e) {
      assertThat(e.getMessage()).as(statement).doesNotContain("pgtrail", "replica identity");
      Sql.execute(session, "ROLLBACK TO s");
    }
  }
}
