package io.pgtrail.migrate.undo;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Event;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Row;
import io.pgtrail.postgres.Sql;
import java.io.IOException;
import java.io.Writer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Prints the script. It is one transaction, so a script that is cut short changes nothing.
 *
 * <p>The rows as they were, and as the transaction has left them, go into temporary tables. The
 * latter must still be found in the real ones. One statement then makes all changes, since foreign
 * keys are checked at its end and so accept any order, also in a cycle.
 */
final class UndoScript {
  private static final int ROWS_PER_STATEMENT = 500;
  private static final String BEGIN =
      """
      BEGIN ISOLATION LEVEL REPEATABLE READ;
      SET LOCAL client_encoding = 'UTF8'; SET LOCAL standard_conforming_strings = on; SET LOCAL row_security = off;
      SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL lc_monetary = 'C'; SET LOCAL array_nulls = on;
      SET LOCAL extra_float_digits = 3; SET LOCAL xmloption = content; SET LOCAL check_function_bodies = off;
      CREATE TEMPORARY TABLE undo_found (number int, relation oid, address tid, goes boolean) ON COMMIT DROP;
      """;

  /** Deleting a row that the transaction has inserted must not take later rows along. */
  private static final String NO_CASCADE =
      """
      ANALYZE undo_found;
      DO $$
      DECLARE
        key record;
        has_others boolean;
      BEGIN
        FOR key IN
          SELECT conrelid::regclass AS child, confrelid::regclass AS parent, string_agg(format('c.%I = p.%I', c.attname, p.attname), ' AND ') AS joined
          FROM pg_constraint k, unnest(conkey, confkey) pair(own, other), pg_attribute c, pg_attribute p
          WHERE confdeltype IN ('c', 'n', 'd') AND confrelid IN (SELECT relation FROM undo_found WHERE goes)
            AND (c.attrelid, c.attnum, p.attrelid, p.attnum) = (conrelid, own, confrelid, other)
          GROUP BY k.oid, conrelid, confrelid
        LOOP
          EXECUTE format('SELECT EXISTS (SELECT FROM %s c JOIN %s p ON %s JOIN undo_found f ON f.goes AND (f.relation, f.address) = (p.tableoid, p.ctid)
            WHERE NOT EXISTS (SELECT FROM undo_found o WHERE (o.relation, o.address) = (c.tableoid, c.ctid)))', key.child, key.parent, key.joined) INTO has_others;
          IF has_others THEN
            RAISE 'Later rows of % refer to rows of % that the transaction has inserted. Nothing is undone.', key.child, key.parent;
          END IF;
        END LOOP;
      END $$;
      """;

  /** Which of a table's two temporary tables a row goes into. */
  enum Image {
    WAS,
    NOW
  }

  private final Writer out;
  private @Nullable String openInsert;
  private int rowsInStatement;

  UndoScript(Writer out) {
    this.out = out;
  }

  static String literal(Row row, int column) {
    String text = row.text(column);
    return text == null ? "NULL" : Sql.literal(text);
  }

  void begin(Event.Begin transaction) throws IOException {
    print(
        """
        -- This reverses transaction %s, which committed at %s (LSN %s), in the tables that the trail has.
        -- Run it once on the source, with psql -v ON_ERROR_STOP=1. It changes nothing if any of its rows has changed since.
        -- The tables' triggers fire. A table that is made again gets no grants back.
        """
                .formatted(
                    Integer.toUnsignedString(transaction.xid()),
                    transaction.commitTime(),
                    transaction.commitLsn())
            + BEGIN);
  }

  void statements(List<String> all) throws IOException {
    for (String statement : all) {
      print(statement + ";\n");
    }
  }

  private void print(String text) throws IOException {
    out.write(openInsert == null ? "" : ";\n");
    openInsert = null;
    out.write(text);
  }

  private static String name(Image image, UndoneTable table) {
    return "undo_" + image.name().toLowerCase(Locale.ROOT) + "_" + table.number();
  }

  /** Fills a pattern in with each column's name, for {@code %1$s}. */
  private static String each(UndoneTable table, int[] columns, String pattern, String delimiter) {
    return Arrays.stream(columns)
        .mapToObj(
            column ->
                pattern.formatted(Identifiers.quote(table.source().columns().get(column).name())))
        .collect(joining(delimiter));
  }

  void declare(UndoneTable table) throws IOException {
    for (Image image : Image.values()) {
      print(
          "CREATE TEMPORARY TABLE %s ON COMMIT DROP AS SELECT %s FROM %s LIMIT 0;\n"
              .formatted(
                  name(image, table),
                  each(table, table.written(), "%s", ", "),
                  table.source().name().sql()));
    }
  }

  void row(Image image, UndoneTable table, Row row) throws IOException {
    String into = name(image, table);
    if (into.equals(openInsert) && rowsInStatement++ < ROWS_PER_STATEMENT) {
      out.write(",\n");
    } else {
      print("INSERT INTO " + into + " VALUES\n");
      openInsert = into;
      rowsInStatement = 1;
    }
    out.write(
        Arrays.stream(table.written())
            .mapToObj(column -> literal(row, column))
            .collect(joining(", ", "(", ")")));
  }

  /** Prints the checks, and the statement that makes the changes. */
  void reverse(List<UndoneTable> tables) throws IOException {
    if (tables.isEmpty()) {
      return;
    }
    for (UndoneTable table : tables) {
      find(table);
    }
    print(NO_CASCADE);
    // The deletes come first and the inserts last, since unique indexes are checked at once.
    Map<String, String> steps = new LinkedHashMap<>();
    tables.forEach(
        table ->
            steps.put(
                "deleted_" + table.number(),
                "DELETE FROM %s t USING undo_found f WHERE %s AND f.goes"
                    .formatted(table.source().name().sql(), isFound(table))));
    tables.stream()
        .filter(table -> table.key().length > 0 && table.updated().length > 0)
        .forEach(table -> steps.put("updated_" + table.number(), update(table)));
    tables.forEach(table -> steps.put("inserted_" + table.number(), insert(table)));
    print(
        steps.entrySet().stream()
            .map(step -> "  " + step.getKey() + " AS (" + step.getValue() + " RETURNING 1)")
            .collect(joining(",\n", "WITH\n", "\n")));
    print(
        steps.keySet().stream()
            .map(step -> "(SELECT count(*) FROM " + step + ")")
            .collect(joining(" + ", "SELECT ", " AS rows_undone;\n")));
  }

  private static String isFound(UndoneTable table) {
    return "(f.number, f.relation, f.address) = (" + table.number() + ", t.tableoid, t.ctid)";
  }

  private static String sameKey(UndoneTable table, String one, String other) {
    return table.key().length == 0
        ? "false"
        : each(table, table.key(), one + ".%1$s = " + other + ".%1$s", " AND ");
  }

  /** Rows are compared as text, which every type has. */
  private void find(UndoneTable table) throws IOException {
    String name = table.source().name().sql();
    String now = name(Image.NOW, table);
    String real = "ROW(" + each(table, table.compared(), "t.%s", ", ") + ")::text";
    String left = "ROW(" + each(table, table.compared(), "n.%s", ", ") + ")::text";
    String isOwn =
        "t.tableoid IN (SELECT %1$s::regclass UNION SELECT relid FROM pg_partition_tree(%1$s))"
            .formatted(Sql.literal(name));
    String rows =
        table.key().length > 0
            ? "t.tableoid, t.ctid, NOT EXISTS (SELECT FROM %s w WHERE %s) FROM %s t JOIN %s n ON %s WHERE %s = %s AND %s"
                .formatted(
                    name(Image.WAS, table),
                    sameKey(table, "w", "t"),
                    name,
                    now,
                    sameKey(table, "t", "n"),
                    real,
                    left,
                    isOwn)
            : "relation, address, true FROM (SELECT t.tableoid, t.ctid, wanted.copies, row_number() OVER (PARTITION BY wanted.content) FROM %s t JOIN (SELECT %s, count(*) FROM %s n GROUP BY 1) wanted(content, copies) ON %s = wanted.content WHERE %s) same(relation, address, copies, nth) WHERE nth <= copies"
                .formatted(name, left, now, real, isOwn);
    print(
        "ANALYZE %s, %s;\nINSERT INTO undo_found SELECT %s, %s;\n"
            .formatted(name(Image.WAS, table), now, table.number(), rows));
    print(
        "DO "
            + Sql.literal(
                "BEGIN IF (SELECT count(*) FROM undo_found WHERE number = %s) <> (SELECT count(*) FROM %s) THEN RAISE USING MESSAGE = %s; END IF; END"
                    .formatted(
                        table.number(),
                        now,
                        Sql.literal(
                            "A row of "
                                + table.source().name()
                                + " has changed since. Nothing is undone.")))
            + ";\n");
  }

  private static String update(UndoneTable table) {
    return "UPDATE %s t SET %s FROM undo_found f, %s w WHERE %s AND %s"
        .formatted(
            table.source().name().sql(),
            each(table, table.updated(), "%1$s = w.%1$s", ", "),
            name(Image.WAS, table),
            isFound(table),
            sameKey(table, "w", "t"));
  }

  private static String insert(UndoneTable table) {
    return "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT * FROM %s w WHERE NOT EXISTS (SELECT FROM %s n WHERE %s)"
        .formatted(
            table.source().name().sql(),
            each(table, table.written(), "%s", ", "),
            name(Image.WAS, table),
            name(Image.NOW, table),
            sameKey(table, "n", "w"));
  }

  void commit() throws IOException {
    print("COMMIT;\n");
    out.flush();
  }
}
