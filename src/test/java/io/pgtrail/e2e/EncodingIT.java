package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.Database;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import org.junit.jupiter.api.Test;

/** No character is ever put in the place of another. */
class EncodingIT {
  private static Pipeline between(String sourceEncoding, String targetEncoding) {
    Pipeline pipeline =
        new Pipeline(
            create(Server.source(), sourceEncoding), create(Server.target(), targetEncoding));
    pipeline.home.runGroupsAs(Runner.THREADS);
    pipeline.both("CREATE TABLE \"é\" (id text PRIMARY KEY, v text)");
    pipeline.setUp();
    return pipeline;
  }

  private static Database create(Server server, String encoding) {
    String name = Server.uniqueName("encoded");
    server
        .database("postgres")
        .run("CREATE DATABASE " + name + " TEMPLATE template0 ENCODING '" + encoding + "'");
    return server.database(name);
  }

  @Test
  void charactersAreConvertedInTheLoadTheStreamAndTheComparison() {
    try (Pipeline pipeline = between("WIN1252", "UTF8")) {
      pipeline.source.run("INSERT INTO \"é\" VALUES ('ä', '€')");
      pipeline.capture();
      pipeline.shell("LOAD r1");
      pipeline.source.run(
          "INSERT INTO \"é\" SELECT 'ß' || g, 'œ' FROM generate_series(1, 1000) g",
          "UPDATE \"é\" SET v = v || 'ÿ'");
      pipeline.sync();
      String rows = "SELECT * FROM \"é\" ORDER BY id";
      assertThat(pipeline.target.query(rows))
          .contains("ä|€ÿ")
          .isEqualTo(pipeline.source.query(rows));
      pipeline.shell("VERIFY r1");
      pipeline.target.run("UPDATE \"é\" SET v = 'Ÿ' WHERE id = 'ä'");
      assertThat(pipeline.refused("VERIFY r1")).contains("ä");
    }
  }

  @Test
  void aCharacterThatTheTargetLacksAndBytesThatAreNoneStopTheirGroups() {
    try (Pipeline pipeline = between("SQL_ASCII", "LATIN1")) {
      assertThat(pipeline.home.attempt("CHECK e1\nCHECK r1").output())
          .contains("SQL_ASCII", "LATIN1");
      pipeline.source.run(
          "INSERT INTO \"é\" VALUES ('1', 'ü')", "INSERT INTO \"é\" VALUES ('2', '😀')");
      assertThat(pipeline.replicatAbend())
          .contains("(id)=(2)", "has no equivalent in encoding \"LATIN1\"");
      assertThat(pipeline.target.query("SELECT v FROM \"é\"")).isEqualTo("ü");

      pipeline.source.run("INSERT INTO \"é\" VALUES ('3', convert_from('\\xe9', 'SQL_ASCII'))");
      assertThat(pipeline.extractAbend()).contains(Code.ENCODING.id(), "0xe9");
    }
  }
}
