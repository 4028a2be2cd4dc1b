package io.pgtrail.tools;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.schema.Descriptions;
import io.pgtrail.support.Server;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A column that a new PostgreSQL version adds fails here, until it is described or listed. */
class CatalogColumnsIT {
  private static final String COLUMNS =
      """
      SELECT relname || '.' || attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
      WHERE relnamespace = 'pg_catalog'::regnamespace AND relkind = 'r' ORDER BY 1
      """;

  private static final Set<String> WORDS =
      Descriptions.catalogs().stream()
          .map(Descriptions::query)
          .flatMap(Pattern.compile("\\W+")::splitAsStream)
          .collect(toSet());

  @Test
  void everyColumnIsDescribedOrListedAsLeftOut() {
    Set<String> listed =
        Stream.concat(CatalogColumns.READ_BY_FUNCTIONS.stream(), CatalogColumns.LEFT_OUT.stream())
            .flatMap(entry -> entry.names().stream())
            .collect(toSet());
    List<String> columns = Server.source().database("postgres").query(COLUMNS).lines().toList();

    assertThat(columns).contains("pg_class.relname");
    assertThat(
            columns.stream()
                .filter(
                    column ->
                        !listed.contains(column)
                            && !listed.contains(column.replaceFirst("\\..*", ".*")))
                .filter(column -> !WORDS.containsAll(List.of(column.split("\\.", 2)))))
        .isEmpty();
  }

  @Test
  void theDescriptionsCallTheFunctionsThatAreSaidToReadColumns() {
    assertThat(WORDS)
        .containsAll(
            CatalogColumns.READ_BY_FUNCTIONS.stream().map(CatalogColumns.Entry::reason).toList());
  }
}
