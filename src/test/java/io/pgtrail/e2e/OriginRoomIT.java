package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Server;
import org.junit.jupiter.api.Test;

/** What a Replicat does on a server that has no room for its replication origin. */
class OriginRoomIT {
  private static final String FILL =
      """
      DO $$ BEGIN FOR i IN 1..1000 LOOP
        PERFORM pg_replication_origin_create('other' || i), pg_replication_origin_advance('other' || i, '0/1');
        EXIT WHEN i = coalesce(current_setting('max_active_replication_origins', true), current_setting('max_replication_slots'))::int;
      END LOOP; END $$
      """;

  @Test
  void itGoesOnUntaggedUnlessAnExtractCouldEchoItsWork() {
    try (Server full = Server.forTests("max_replication_slots = 2");
        Pipeline pipeline = new Pipeline(Server.source(), full)) {
      pipeline.target.run(FILL);
      pipeline.target.run(
          "SELECT pg_create_logical_replication_slot('pgtrail_of_no_extract', 'pgoutput')");
      pipeline.both("CREATE TABLE t (id int PRIMARY KEY)");
      pipeline.setUp();
      pipeline.sync();
      assertThat(pipeline.home.stderr("r1")).contains(Code.UNTAGGED.id());
      pipeline.home.stop("r1");

      pipeline.target.run(
          "SELECT pg_create_logical_replication_slot('pgtrail_back_00000000', 'pgoutput')");
      pipeline.source.run("INSERT INTO t VALUES (1)");
      pipeline.startReplicat();
      assertThat(pipeline.home.awaitExit("r1").failure())
          .contains("no room", "DBOPTIONS SETTAG NULL");

      pipeline.replicatParameters("DBOPTIONS SETTAG NULL\nMAP public.*, TARGET public.*;");
      pipeline.assertSameAfterSync();
    }
  }
}
