package io.pgtrail.mapping.expression;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.RowRules;
import io.pgtrail.config.syntax.Expression;
import io.pgtrail.model.Column;
import io.pgtrail.model.Event;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;

/** The functions that ask about the change itself, or about where it comes from. */
final class RowFunctions {
  private static final Term COMMIT_TIME =
      new Term(ValueType.TIME, scope -> Values.of(transaction(scope).commitTime()));
  private static final Term OPERATION =
      text(
          scope ->
              scope.kind() == RowChange.Kind.UPDATE && scope.changesKey()
                  ? "PK UPDATE"
                  : scope.kind().name());
  private static final Term TABLE = text(scope -> scope.change().table().name().toString());
  private static final Term XID =
      new Term(ValueType.NUMBER, scope -> Integer.toUnsignedString(transaction(scope).xid()));

  private static final Term SCN =
      new Term(
          ValueType.NUMBER, scope -> Long.toUnsignedString(transaction(scope).commitLsn().value()));

  private static final Map<String, Term> OF_HEADER =
      Map.of(
          "COMMITTIMESTAMP", COMMIT_TIME,
          "OPTYPE", OPERATION,
          "TABLENAME", TABLE,
          "OBJECTNAME", TABLE,
          "BEFOREAFTERINDICATOR", text(scope -> scope.ofOldRow() ? "BEFORE" : "AFTER"));
  private static final Map<String, Term> OF_TRANSACTION =
      Map.of(
          "CSN", text(scope -> transaction(scope).commitLsn().toString()),
          "SCN", SCN,
          "XID", XID,
          "TRANSACTIONID", XID,
          "TIMESTAMP", COMMIT_TIME,
          "ORIGIN", text(scope -> transaction(scope).origin()));
  private static final Map<String, Term> OF_ERROR =
      Map.of(
          "DBERRNUM", text(scope -> scope.evalContext().errorState()),
          "DBERRMSG", text(scope -> scope.evalContext().errorMessage()),
          "OPTYPE", OPERATION,
          "ERRTYPE", text(scope -> scope.evalContext().errorState() == null ? null : "DB"));
  private static final Map<String, Map<String, Term>> OF_CHANGE =
      Map.of(
          "GGHEADER", OF_HEADER,
          "TRANSACTION", OF_TRANSACTION,
          "ORATRANSACTION", OF_TRANSACTION,
          "LASTERR", OF_ERROR);

  private RowFunctions() {}

  static void defineIn(Functions table) {
    table.define(
        "@BEFORE (column)",
        "The old value, which the replica identity must carry. NULL for an insert.",
        call -> call.compiler().readOld(call.compiler().place(call.written(0))));
    table.define(
        "@AFTER (column)",
        "The new value. NULL for a delete.",
        call -> call.compiler().readNew(call.compiler().place(call.written(0))));
    table.define(
        "@COLTEST (column, {PRESENT | NULL | MISSING | INVALID} [, ...])",
        5,
        "Whether the column has a value, is NULL, or was not sent. No value is ever INVALID.",
        RowFunctions::columnTest);
    table.define(
        "@COLSTAT ({NULL | MISSING})",
        "NULL; or no value, which leaves the column alone in an update and is NULL in an insert.",
        RowFunctions::columnStatus);
    table.define(
        "@TOKEN ('name')",
        "What TOKENS in an Extract or a pump has put in the trail.",
        RowFunctions::token);
    table.define(
        "@RANGE (n, total [, column ...])",
        "Whether the row is in the nth of `total` even shares, by a hash of the columns, or else of the key.",
        RowFunctions::range);
    table.define(
        "@GETENV ('area' [, 'item'])",
        "`GGHEADER`: `COMMITTIMESTAMP`, `OPTYPE` (`INSERT`, `UPDATE`, `PK UPDATE`, `DELETE`), `BEFOREAFTERINDICATOR`, `TABLENAME`. "
            + "`TRANSACTION`: `CSN` (the commit LSN), `SCN` (the same as a number), `XID`, `TIMESTAMP`, `ORIGIN`. `LASTERR`: `DBERRNUM` (the SQLSTATE), `DBERRMSG`, `OPTYPE`, `ERRTYPE`. "
            + "`GGENVIRONMENT`: `GROUPNAME`. `OSVARIABLE` and a variable's name. `JULIANTIMESTAMP`.",
        RowFunctions::environment);
  }

  private static Term text(Term.Evaluator evaluator) {
    return new Term(ValueType.TEXT, evaluator);
  }

  private static Event.Begin transaction(Scope scope) {
    return scope.evalContext().transaction();
  }

  static Predicate<Scope> isSent(Call call, int argument) {
    int place = call.compiler().place(call.written(argument));
    call.compiler().read(place);
    return scope -> scope.isSent(place, scope.ofOldRow());
  }

  private static Term columnStatus(Call call) {
    if (call.keyword(0, List.of("NULL", "MISSING")).equals("NULL")) {
      return Term.constant(ValueType.ANY, null);
    }
    return new Term(
        ValueType.ANY,
        scope -> {
          throw new Scope.Unsent(Scope.Unsent.ON_PURPOSE);
        });
  }

  private static Term columnTest(Call call) {
    Predicate<Scope> sent = isSent(call, 0);
    Term column = call.argument(0);
    Set<String> states =
        IntStream.range(1, call.size())
            .mapToObj(i -> call.keyword(i, List.of("PRESENT", "NULL", "MISSING", "INVALID")))
            .collect(toSet());
    return new Term(
        ValueType.NUMBER,
        scope -> {
          String state =
              !sent.test(scope) ? "MISSING" : column.on(scope) == null ? "NULL" : "PRESENT";
          return Values.of(states.contains(state));
        });
  }

  private static Term token(Call call) {
    TableDefinition table = call.compiler().table();
    String name = call.written(0).word();
    int place = table == null ? 0 : Compiler.find(table, name, true);
    if (table != null && place < 0) {
      throw call.error(
          "the changes of " + table.name() + " have no token " + name + ".",
          "Add TOKENS (" + name + " = ...) to the Extract's TABLE.");
    }
    return call.compiler().read(place);
  }

  private static Term range(Call call) {
    int share = wholeNumber(call.written(0));
    int total = wholeNumber(call.written(1));
    if (share < 1 || share > total) {
      throw call.error(
          "@RANGE needs two numbers, the first from 1 to the second.",
          "Write @RANGE (1, 3) for the first of three shares.");
    }
    List<Term> columns =
        call.size() > 2
            ? IntStream.range(2, call.size()).mapToObj(call::argument).toList()
            : key(call);
    return new Term(
        ValueType.NUMBER,
        scope -> {
          // This hash must never change, or rows would move from one Replicat to another.
          CRC32C crc = new CRC32C();
          for (Term column : columns) {
            crc.update(Values.text(requireNonNullElse(column.on(scope), "")).getBytes(UTF_8));
            crc.update(0);
          }
          return Values.of(crc.getValue() % total == share - 1);
        });
  }

  private static int wholeNumber(Expression written) {
    return written.kind() == Expression.Kind.NUMBER ? Values.integer(written.text()) : 0;
  }

  private static List<Term> key(Call call) {
    TableDefinition table = call.compiler().table();
    if (table == null) {
      return List.of();
    }
    List<Column> columns = table.columns();
    boolean declared = columns.stream().anyMatch(column -> column.is(Column.Trait.DECLARED_KEY));
    if (!declared && table.identity() == ReplicaIdentity.FULL) {
      throw call.error(
          "the stream names no key for " + table.name() + ", whose replica identity is FULL.",
          "Name the key's columns in @RANGE.");
    }
    Predicate<Column> isKey =
        declared
            ? column -> column.is(Column.Trait.DECLARED_KEY)
            : column -> column.key() && !column.is(Column.Trait.TOKEN);
    return IntStream.range(0, columns.size())
        .filter(place -> isKey.test(columns.get(place)))
        .mapToObj(call.compiler()::read)
        .toList();
  }

  private static Term environment(Call call) {
    RowRules.Environment group = call.compiler().environment();
    List<String> areas = new ArrayList<>(List.of("GGENVIRONMENT", "OSVARIABLE", "JULIANTIMESTAMP"));
    areas.addAll(OF_CHANGE.keySet());
    String area = call.keyword(0, areas);
    if (area.equals("JULIANTIMESTAMP")) {
      call.compiler().dependsOnMoreThanTheRow();
      return new Term(ValueType.NUMBER, scope -> DateFunctions.julianMicros(Instant.now()));
    }
    if (call.size() == 1) {
      throw call.error(
          "@GETENV does not say which item of " + area + " is meant.",
          "Add it as a second argument.");
    }
    if (area.equals("GGENVIRONMENT")) {
      call.keyword(1, List.of("GROUPNAME"));
      return Term.constant(ValueType.TEXT, group.group());
    }
    if (area.equals("OSVARIABLE")) {
      String value = group.variables().get(call.written(1).text());
      if (value == null) {
        throw call.error(
            "the variable " + call.written(1).text() + " is not set.",
            "Set it in the environment, or with SETENV.");
      }
      return Term.constant(ValueType.TEXT, value);
    }
    Map<String, Term> items = requireNonNull(OF_CHANGE.get(area));
    Term item = requireNonNull(items.get(call.keyword(1, items.keySet())));
    if (!item.equals(TABLE)) {
      call.compiler().dependsOnMoreThanTheRow();
    }
    return item;
  }
}
