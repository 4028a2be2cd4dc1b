package io.pgtrail.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.DdlTestBase;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Structure;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Two Replicats that each bring half of a table's rows. */
@GroupsRunAs(Runner.THREADS)
class SharedTablesIT extends DdlTestBase {
  private static final String MAP = "MAP public.*, TARGET public.*, FILTER (@RANGE (%d, 2));";

  @BeforeEach
  void share() {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY, v int)");
    pipeline.extractParameters("DDL INCLUDE MAPPED\nTABLE public.*;");
    pipeline.replicatParameters(MAP.formatted(1));
    pipeline.setUp();
    home.write("conf/r2.prm", "REPLICAT r2\nUSERIDALIAS tgt\n" + MAP.formatted(2));
    pipeline.shell("ADD REPLICAT r2, EXTTRAIL dirdat/aa");
    home.start("replicat", "r2");
    source.run(insert("t", 0));
    awaitSame("t");
  }

  private static String insert(String table, int from) {
    return "INSERT INTO %s SELECT i, i FROM generate_series(%d, %2$d + 19) i"
        .formatted(table, from);
  }

  private void awaitSame(String table) {
    pipeline.sync();
    String rows = "TABLE " + table + " ORDER BY 1";
    home.awaitWhileRunning("the rows of both", () -> target.query(rows).equals(source.query(rows)));
    assertThat(Structure.of(target, "public")).isEqualTo(Structure.of(source, "public"));
  }

  @Test
  void bothGetPastEveryKindOfAlteration() {
    source.run(
        "ALTER TABLE t ADD a int",
        insert("t", 20),
        "ALTER TABLE t RENAME v TO w",
        insert("t", 40),
        "ALTER TABLE t ADD seen timestamptz NOT NULL DEFAULT now()",
        insert("t", 60),
        "ALTER TABLE t DROP a",
        "ALTER TABLE t ADD a text",
        insert("t", 80),
        "ALTER TABLE t ALTER w TYPE bigint, ADD UNIQUE (w)",
        "CREATE INDEX ON t (a)",
        "ALTER TABLE t RENAME TO u",
        insert("u", 100));
    awaitSame("u");
    source.run("ALTER TABLE u ADD luck float8 DEFAULT random()", insert("u", 120));
    awaitSame("u");
  }

  @Test
  void aRenameWaitsForTheOneThatIsBehindAndANewColumnDoesNot() {
    home.stop("r2");
    source.run(insert("t", 20), "ALTER TABLE t ADD a int", insert("t", 40));
    pipeline.sync();
    source.run("ALTER TABLE t RENAME v TO w", insert("t", 60));
    home.awaitMessage("r1", "waits for REPLICAT R2");
    home.start("replicat", "r2");
    awaitSame("t");
  }
}
