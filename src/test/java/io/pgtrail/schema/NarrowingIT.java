package io.pgtrail.schema;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.postgres.Sql;
import io.pgtrail.support.Samples;
import io.pgtrail.support.Server;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NarrowingIT {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      numeric(10,3) | numeric(10,2) | true
      numeric | numeric(30,10) | true
      numeric(10,3)[] | numeric(10,2)[] | true
      float8 | numeric(10,2) | true
      float8 | float4 | true
      int8 | float8 | true
      timestamptz | timestamptz(3) | true
      timestamp | date | true
      timetz | time | true
      interval | interval(0) | true
      interval | interval day | true
      text | name | true
      numeric(10,2) | numeric(12,4) | false
      numeric(10,2) | numeric | false
      int4 | numeric(5,0) | false
      int8 | int4 | false
      float4 | float8 | false
      timestamp(3) | timestamp | false
      timestamp | timestamptz(6) | false
      date | timestamp(0) | false
      interval day | interval day | false
      text | varchar(2) | false
      money | money | false
      """)
  void knowsWhichTypesWouldRoundSilently(String from, String to, boolean alters)
      throws SQLException {
    try (Connection connection = Server.target().database("postgres").connect()) {
      Sql.execute(
          connection,
          "BEGIN; CREATE DOMAIN wrapped AS "
              + to
              + "; CREATE TABLE pair (a "
              + from
              + ", b wrapped)");
      Map<String, TableDescription.ColumnDescription> columns =
          new Catalog(connection).table(Samples.name("public.pair")).orElseThrow().columns();
      Sql.execute(connection, "ROLLBACK");
      assertThat(Narrowing.wouldAlter(columns.get("a").type(), columns.get("b").type()))
          .isEqualTo(alters);
    }
  }
}
