package io.pgtrail.schema;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.TableName;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A server is given only the options of ALTER OPERATOR that it knows. */
class OperatorsTest {
  private static final String ALTER =
      "ALTER OPERATOR \"a, HASHES\".~= (integer, integer) SET (RESTRICT = NONE, JOIN = eqjoinsel%s)";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      16 | ''                                                  | ''
      16 | , COMMUTATOR = OPERATOR(s.~=), NEGATOR = OPERATOR(s.!~=) | ''
      16 | , NEGATOR = OPERATOR("s)".!~=), HASHES              | ''
      14 | , MERGES                                            | ''
      17 | , NEGATOR = OPERATOR(s.!~=), MERGES                 | , NEGATOR = OPERATOR(s.!~=), MERGES
      """)
  void aServerBefore17SetsOnlyTheEstimators(int version, String given, String kept) {
    DbObject operator =
        new DbObject(
            DbObject.VERSION,
            DbObject.Kind.OPERATOR,
            new DbObject.Id("pg_operator", 100),
            new TableName("a, HASHES", "~="),
            null,
            0,
            "app",
            Map.of(),
            List.of(
                new DbObject.Member(1, "SET", Map.of())
                    .with(Fact.DEFINITION, ALTER.formatted(given))),
            List.of(),
            List.of(),
            List.of());
    assertThat(Operators.forServer(operator, version).members().get(0).require(Fact.DEFINITION))
        .isEqualTo(ALTER.formatted(kept));
  }
}
