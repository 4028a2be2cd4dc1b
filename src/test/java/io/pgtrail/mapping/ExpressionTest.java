package io.pgtrail.mapping;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.config.MapRule;
import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.mapping.expression.RowRejected;
import io.pgtrail.model.Code;
import io.pgtrail.model.Column;
import io.pgtrail.model.ColumnType;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.support.Samples;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExpressionTest {
  private static final TableDefinition TABLE =
      new TableDefinition(
          1,
          Samples.name("public.t"),
          List.of(),
          ReplicaIdentity.FULL,
          Stream.of(
                  "id integer",
                  "name text",
                  "price numeric",
                  "nothing text",
                  "flag boolean",
                  "at timestamp with time zone",
                  "code bpchar",
                  "odd numeric",
                  "bytes bytea")
              .map(column -> column.split(" ", 2))
              .map(column -> new Column(column[0], true, new ColumnType(0, -1, column[1])))
              .toList());
  private static final Row ROW =
      Samples.row(
          "7", "Zoë 😀x", "0.10", null, "t", "2026-03-01 23:30:05.25+00", "ab  ", "NaN", "\\x00ff");

  private static String value(String expression) {
    MapRule rule =
        Samples.replicat("MAP public.t, TARGET public.t, COLMAP (v = " + expression + ");")
            .maps()
            .get(0);
    Event.Begin begin =
        new Event.Begin(-1, Lsn.parse("1/A0"), Instant.parse("2026-01-02T03:04:05Z"), "");
    return Transform.of(TABLE, rule, null)
        .apply(new RowChange(RowChange.Kind.INSERT, TABLE, null, ROW), new EvalContext(begin))
        .newRow()
        .text(0);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      price * 3 + 0.1 + 0.2                               | 0.60
      9007199254740993 + id                               | 9007199254741000
      -(id - 10) * 2 \\ 4                                 | 2
      1 / 8                                               | 0.125
      @COMPUTE (2 / 3)                                    | 0.6666666666666666666666666666666666666667
      id + @STRLEN (nothing)                              |
      id > 5 AND NOT name = 'x' OR 1 / 0 = 1              | 1
      nothing = 'x' OR id = 0                             |
      nothing = 'x' AND id = 0                            | 0
      nothing = @NULL                                     | 1
      name <> @ABSENT                                     | 1
      price = 0.1                                         | 1
      id < '10'                                           | 1
      odd > 99999                                         | 1
      code = 'ab'                                         | 1
      flag = 'true' AND flag                              | 1
      at > '2026-03-02 00:00+01'                          | 1
      @IF (nothing = 'x', 1 / 0, 'no')                    | no
      @EVAL (id < 5, 'low', id < 9, 'mid', 'high')        | mid
      @CASE (id, 1, 'one', 7.0, 'seven')                  | seven
      @CASE (nothing, 'a', 1)                             |
      @VALONEOF (name, 'a', 'b')                          | 0
      @COLTEST (nothing, NULL, MISSING)                   | 1
      @COLSTAT (MISSING)                                  |
      @STRCAT (id, '''', nothing, @STRUP (name))          | 7'ZOË 😀X
      @STREXT (name, 5, 99)                               | 😀x
      @STRLEN (name)                                      | 6
      @STRFIND (name, 'x', 2)                             | 6
      @STRSUB (name, 'Zo', 'Chlo', ' 😀x', '')            | Chloë
      @STRTRIM ('  a b ')                                 | a b
      @STRNCMP (name, 'Zoo', 2) + @STRCMP ('a', 'b')      | -1
      @STRNUM (0 - id, RIGHTZERO, 5)                      | -0007
      @NUMSTR (' 012.50') + 0                             | 12.50
      @BINTOHEX (bytes)                                   | 00FF
      @HEXTOBIN (@BINTOHEX ('ë'))                         | \\xc3ab
      @MASK ('4111222233334444', 4)                       | ************4444
      @MASK ('abc', 2, 1)                                 | ***
      @HASH ('what do ya want for nothing?', 'Jefe')      | 5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843
      @DATE ('DD.MM.YY HH:MI', 'YYYY-MM-DD', at)          | 01.03.26 23:30
      @DATE ('YYYY-MM-DD HH:MI:SS', 'DD-MMM-YYYY', '31/jan/2026', 'HHMI', '1430') | 2026-01-31 14:30:00
      @DATE ('CDATE', 'JTS', 210866760060000000)          | 60
      @DATEDIFF ('DD', at, '2026-03-02')                  | 1
      @GETENV ('GGHEADER', 'COMMITTIMESTAMP')             | 2026-01-02 03:04:05.000000+00
      @STRCAT (@GETENV ('TRANSACTION', 'CSN'), ' ', @GETENV ("transaction", "xid")) | 1/A0 4294967295
      @BEFORE (id)                                        |
      @RANGE (1, 2, id) + @RANGE (2, 2, id)               | 1
      """)
  void computes(String expression, String expected) {
    assertThat(value(expression)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      nmae                          | Did you mean name?
      @STRUPP (name)                | Did you mean @STRUP
      @STREXT (name, 1)             | cannot take 2 arguments
      name + 1                      | name is text, and a number is needed
      id = 'seven'                  | a number is needed
      at < 'yesterday'              | a date or time is needed
      @IF (name, 1, 2)              | name is text
      @GETENV ('GGHEADER', 'OPTYP') | Did you mean OPTYPE?
      @TOKEN ('none')               | have no token NONE
      @HASH (name, name)            | not constant
      @RANGE (3, 2)                 | from 1 to the second
      @RANGE (1, 2)                 | names no key
      @DATE ('QQ', 'YYYY', name)    | does not know the Q
      1 +                           | expected a column, a value or a function
      """)
  void refusesWithFileAndLine(String expression, String reason) {
    assertThatThrownBy(() -> value(expression))
        .hasMessageContainingAll(Code.BAD_PARAMETER.id(), "g.prm, line 1", reason);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "@NUMSTR (name)",
        "id / 0",
        "odd + 1",
        "@DATE ('YYYY', 'YYYY', name)",
        "@HEXTOBIN (name)",
        "@NUMSTR ('1e999999999')"
      })
  void aRowThatFailsIsNotQuoted(String expression) {
    assertThatThrownBy(() -> value(expression))
        .isInstanceOf(RowRejected.class)
        .hasMessageNotContaining("Zoë");
  }

  @Test
  void depthAndLengthHaveLimits() {
    assertThatThrownBy(() -> value("(".repeat(100_000) + "1" + ")".repeat(100_000)))
        .hasMessageContaining("nests more than");
    assertThatThrownBy(() -> value("1+".repeat(100_000) + "1")).hasMessageContaining("operators");
    assertThatThrownBy(() -> value("@STRCAT (" + "1,".repeat(100_000) + "1)"))
        .hasMessageContaining("terms");
    assertThat(value("@IF (1, ".repeat(63) + "1+".repeat(200) + "1" + ", 0)".repeat(63)))
        .isEqualTo("201");
  }

  @Test
  void theKeyOfAHashIsNeverShown() {
    assertThat(Secrets.mask("a = @hash (@STRCAT (a, 'x'), 'k,)''ey'), b = 'kept'"))
        .isEqualTo("a = @hash (@STRCAT (a, 'x'), '********'), b = 'kept'");
  }
}
