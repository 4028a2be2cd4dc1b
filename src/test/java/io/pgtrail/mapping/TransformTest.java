package io.pgtrail.mapping;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.model.Code;
import io.pgtrail.model.Column;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.support.Samples;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TransformTest {
  private static final EvalContext NOW =
      new EvalContext(new Event.Begin(1, new Lsn(8), Instant.EPOCH, ""));

  /** {@code (id integer, v text, big text)}, whose key is the first. */
  private static TableDefinition table(boolean full) {
    return new TableDefinition(
        1,
        Samples.name("public.t"),
        List.of(),
        full ? ReplicaIdentity.FULL : ReplicaIdentity.DEFAULT,
        List.of(
            new Column("id", true, Samples.INTEGER),
            new Column("v", full, Samples.TEXT),
            new Column("big", full, Samples.TEXT)));
  }

  /** {@code old > new}, in which - is NULL and ? unchanged. Either may be empty. */
  private static RowChange change(TableDefinition table, String kind, String rows) {
    List<Row> both =
        Stream.of(rows.split(">", -1))
            .map(String::strip)
            .map(
                row ->
                    row.isEmpty()
                        ? null
                        : Samples.row(
                            Stream.of(row.split(" "))
                                .map(
                                    value ->
                                        value.equals("-")
                                            ? null
                                            : value.equals("?") ? Samples.UNCHANGED : value)
                                .toArray(String[]::new)))
            .toList();
    return new RowChange(RowChange.Kind.valueOf(kind), table, both.get(0), both.get(1));
  }

  private static String show(RowChange change) {
    Function<Row, String> values =
        row ->
            row == null
                ? ""
                : IntStream.range(0, row.size())
                    .mapToObj(
                        column ->
                            row.isUnchanged(column)
                                ? "?"
                                : requireNonNullElse(row.text(column), "-"))
                    .collect(joining(" "));
    return change == null
        ? null
        : (change.kind()
                + " "
                + values.apply(change.before())
                + " > "
                + values.apply(change.after()))
            .replaceAll(" +", " ")
            .strip();
  }

  private static Transform map(boolean full, String clauses) {
    return Transform.of(
        table(full),
        Samples.replicat("MAP public.t, TARGET public.t, " + clauses + ";").maps().get(0),
        null);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      true  | WHERE (v = 'eu')                                     | UPDATE | 1 us x > 1 eu ? | INSERT > 1 eu x
      true  | WHERE (v = 'eu')                                     | UPDATE | 1 eu x > 1 - ?  | DELETE 1 eu x >
      true  | WHERE (v = 'eu')                                     | UPDATE | 1 us x > 1 uk ? |
      false | WHERE (id < 5)                                       | UPDATE | 9 - - > 1 a b   | INSERT > 1 a b
      false | WHERE (id < 5)                                       | UPDATE | > 1 a ?         | UPDATE > 1 a ?
      false | FILTER (ON INSERT, v = 'eu')                         | DELETE | 1 - - >         | DELETE 1 - - >
      true  | FILTER (ON UPDATE, @BEFORE (v) <> @AFTER (v))        | UPDATE | 1 a x > 1 a y   |
      false | COLMAP (id = id, n = @STRLEN (big))                  | UPDATE | > 1 a ?         | UPDATE > 1 ?
      false | COLMAP (k = id * 2, site = 'eu', w = @STRUP (v))     | DELETE | 4 - - >         | DELETE 8 eu - >
      true  | COLSEXCEPT (big), KEYCOLS (v)                        | UPDATE | 1 a x > 1 b x   | UPDATE 1 a > 1 b
      false | UPDATEDELETES, COLMAP (USEDEFAULTS, gone = @IF (@GETENV ('GGHEADER', 'OPTYPE') = 'DELETE', 1, 0)) | DELETE | 1 - - > | UPDATE 1 - - - > 1 ? ? 1
      false | INSERTALLRECORDS, COLMAP (USEDEFAULTS, op = @GETENV ('GGHEADER', 'OPTYPE')) | UPDATE | 1 - - > 2 a b | INSERT > 2 a b PK UPDATE
      false | INSERTDELETES                                        | DELETE | 1 - - >         | INSERT > 1 - -
      false | INSERTUPDATES, WHERE (v = 'a')                       | UPDATE | > 1 a b         | INSERT > 1 a b
      """)
  void maps(boolean full, String clauses, String kind, String rows, String expected) {
    assertThat(show(map(full, clauses).apply(change(table(full), kind, rows), NOW)))
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      WHERE (v = 'eu')                      | UPDATE | > 1 eu x      | v
      WHERE (v = 'eu')                      | DELETE | 1 - - >       | v
      KEYCOLS (v)                           | DELETE | 1 - - >       | v
      COLMAP (id = id, o = @BEFORE (v))     | UPDATE | > 1 a x       | v
      COLMAP (id = id, s = @STRCAT (v, big))| UPDATE | > 1 a ?       | big
      INSERTALLRECORDS                      | UPDATE | > 1 a ?       | big
      WHERE (id < 5)                        | UPDATE | 9 - - > 1 a ? | big
      """)
  void namesTheColumnThatTheIdentityLacks(String clauses, String kind, String rows, String column) {
    assertThatThrownBy(() -> map(false, clauses).apply(change(table(false), kind, rows), NOW))
        .hasMessageContainingAll(
            Code.OLD_VALUE_NEEDED.id(),
            "needs the column " + column + ",",
            "ALLCOLS",
            "USING INDEX");
  }

  @Test
  void anExtractCannotLeaveOutTheKeyUnnoticed() {
    assertThat(
            Transform.of(table(false), Samples.extract("TABLE public.t, COLS (v);").tables().get(0))
                .gaps())
        .isNotEmpty();
    assertThat(
            Transform.of(
                    table(false),
                    Samples.extract("TABLE public.t, COLMAP (USEDEFAULTS, id = @HASH (id, 'k'));")
                        .tables()
                        .get(0))
                .gaps())
        .isEmpty();
  }

  @Test
  void theClausesOfATableAreNeverLostToAWildcard() {
    List<TableName> lineage = List.of(Samples.name("public.t"));
    assertThat(
            new Selection(
                    Samples.extract("TABLE public.*;\nTABLE public.t, COLS (id);"), "db", "pgtrail")
                .ruleFor(lineage)
                .rows()
                .only())
        .hasSize(1);
    assertThatThrownBy(
            () ->
                new Selection(
                        Samples.extract("TABLE *.*;\nTABLE public.*, COLSEXCEPT (v);"),
                        "db",
                        "pgtrail")
                    .ruleFor(lineage))
        .hasMessageContaining("would not hold");
  }
}
