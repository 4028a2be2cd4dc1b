package io.pgtrail.target.postgres.batch;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Row;
import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.TablePlan;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/**
 * The statements that change many rows of one plan's table at once. The text of each is made once,
 * since a batch over many tables has only a few rows for each. Any thread may use it.
 */
public final class ArrayStatements {
  /** How a statement finds its rows. */
  enum Finder {
    /**
     * For a statement that keeps its plan, which must look each key up whatever the statistics say.
     */
    INDEX,
    /** For a statement that gets a plan of its own. */
    KEY,
    /** By tableoid and ctid, which are the two columns of each key. */
    ADDRESS
  }

  /** How many of an update's rows leave a column unchanged. */
  private enum Unchanged {
    NONE,
    SOME,
    ALL
  }

  /** Wide rows can leave their columns unchanged in very many ways, and each way has its text. */
  private static final int MAX_TEMPLATES = 64;

  private record Template(String sql, ArrayRows arrays) {}

  private final TablePlan plan;
  private final Map<String, Template> templates = new ConcurrentHashMap<>();

  public ArrayStatements(TablePlan plan) {
    this.plan = plan;
  }

  BoundStatement insert(List<Row> rows) {
    return bind("insert", this::insertSql, rows, rows);
  }

  BoundStatement count(Finder finder, List<Row> keys) {
    return bind(
        "count " + finder,
        arrays -> finding(countHead(), arrays, match(finder, arrays)),
        keys,
        keys);
  }

  BoundStatement delete(Finder finder, List<Row> keys) {
    return bind(
        "delete " + finder,
        arrays ->
            finding(
                "DELETE FROM " + plan.target().only() + " t USING ", arrays, match(finder, arrays)),
        keys,
        keys);
  }

  /** Updates by one statement, so that no update finds a row whose key another has just changed. */
  BoundStatement update(Finder finder, List<NetEffect.Net> updated, boolean changesKeys) {
    List<Row> keys = new ArrayList<>(updated.size());
    List<Row> rows = new ArrayList<>(updated.size());
    List<Row> incomplete = new ArrayList<>();
    for (NetEffect.Net row : updated) {
      keys.add(requireNonNull(row.original()));
      rows.add(row.values());
      if (row.values().hasUnchanged()) {
        incomplete.add(row.values());
      }
    }
    Map<Integer, Unchanged> unchanged = unchangedColumns(incomplete, rows.size());
    return bind(
        "update " + finder + changesKeys + unchanged,
        arrays -> updateSql(finder, changesKeys, unchanged, arrays),
        keys,
        rows);
  }

  private BoundStatement bind(
      String name, Function<ArrayRows, String> sql, List<Row> keys, List<Row> values) {
    Template template = templates.get(name);
    if (template == null) {
      ArrayRows arrays = new ArrayRows();
      template = new Template(sql.apply(arrays), arrays);
      if (templates.size() >= MAX_TEMPLATES) {
        templates.clear();
      }
      templates.put(name, template);
    }
    return template.arrays().bind(template.sql(), keys, values);
  }

  /** Returns the columns that any of the rows leaves unchanged, by their place. */
  private Map<Integer, Unchanged> unchangedColumns(List<Row> incomplete, int rows) {
    Map<Integer, Unchanged> columns = new TreeMap<>();
    for (Field field : incomplete.isEmpty() ? List.<Field>of() : plan.written()) {
      long count = incomplete.stream().filter(row -> row.isUnchanged(field.index())).count();
      if (count > 0) {
        columns.put(field.index(), count == rows ? Unchanged.ALL : Unchanged.SOME);
      }
    }
    return columns;
  }

  private String insertSql(ArrayRows arrays) {
    StringJoiner columns = new StringJoiner(", ", " (", ")");
    StringJoiner values = new StringJoiner(", ");
    for (Field field : plan.written()) {
      columns.add(field.name());
      values.add(field.cast(arrays.value(field.index())));
    }
    return "INSERT INTO "
        + plan.target().name().sql()
        + columns
        + " OVERRIDING SYSTEM VALUE SELECT "
        + values
        + " FROM "
        + arrays.relation();
  }

  private String updateSql(
      Finder finder, boolean changesKeys, Map<Integer, Unchanged> columns, ArrayRows arrays) {
    StringBuilder match = new StringBuilder(match(finder, arrays));
    List<String> assignments = new ArrayList<>();
    for (Field field : plan.written()) {
      Unchanged unchanged = columns.getOrDefault(field.index(), Unchanged.NONE);
      if (unchanged == Unchanged.ALL || (!changesKeys && plan.isKey(field))) {
        continue;
      }
      String value = arrays.value(field.index());
      if (field.column().alwaysIdentity()) {
        // UPDATE cannot set a GENERATED ALWAYS identity, so the value must match already.
        match.append(" AND ").append(field.equalTo(value));
      } else if (unchanged == Unchanged.NONE) {
        assignments.add(field.name() + " = " + field.cast(value));
      } else {
        String kept = arrays.unchanged(field.index()) + " THEN t." + field.name();
        assignments.add(
            field.name() + " = CASE WHEN " + kept + " ELSE " + field.cast(value) + " END");
      }
    }
    String head =
        assignments.isEmpty()
            ? countHead()
            : "UPDATE "
                + plan.target().only()
                + " t SET "
                + String.join(", ", assignments)
                + " FROM ";
    return finding(head, arrays, match.toString());
  }

  private String countHead() {
    return "SELECT pg_catalog.count(*) FROM " + plan.target().only() + " t, ";
  }

  private static String finding(String head, ArrayRows arrays, String match) {
    return head + arrays.relation() + " WHERE " + match;
  }

  private String match(Finder finder, ArrayRows arrays) {
    if (finder == Finder.ADDRESS) {
      return "t.tableoid = " + arrays.key(0) + "::oid AND t.ctid = " + arrays.key(1) + "::tid";
    }
    StringJoiner all = new StringJoiner(" AND ");
    for (Field field : plan.key()) {
      String value = arrays.key(field.index());
      all.add(
          finder == Finder.INDEX && plan.leadsIndex(field)
              ? field.foundByIndex(value)
              : plan.matches(field, value));
    }
    return all.toString();
  }
}
