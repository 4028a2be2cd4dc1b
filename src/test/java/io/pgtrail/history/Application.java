package io.pgtrail.history;

import static java.util.stream.Collectors.joining;

import io.pgtrail.support.Database;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Writes and migrates a source at random. It chooses among the tables that the source has at the
 * time.
 */
final class Application {
  /** The table that may have a filter. It keeps its name, and keeps the enum in use. */
  static final String FILTERED = "kept";

  static final String FIRST_TABLES =
      """
      CREATE TYPE mood AS ENUM ('low', 'high', 'odd');
      CREATE TABLE kept (id int PRIMARY KEY, v int, e mood DEFAULT 'low');
      CREATE TABLE a (id int PRIMARY KEY, v int, e mood DEFAULT 'high');
      CREATE TABLE b (id int PRIMARY KEY, v int);
      CREATE TABLE log (id int, v int);
      CREATE TABLE p (id int PRIMARY KEY, v int) PARTITION BY RANGE (id);
      CREATE TABLE p_low PARTITION OF p FOR VALUES FROM (0) TO (10);
      CREATE TABLE p_rest PARTITION OF p FOR VALUES FROM (10) TO (1000000)
      """;
  static final String FIRST_ROWS =
      Stream.of("kept", "a", "b", "log", "log", "p")
          .map(
              table ->
                  "INSERT INTO " + table + " (id, v) SELECT g, g FROM generate_series(1, 20) g")
          .collect(joining("; "));

  private static final String TABLES =
      "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') AND %s ORDER BY 1";

  private final Database source;
  private final Random random;
  private final Consumer<String> log;
  private int lastId = 20;
  private int lastName;
  private boolean makesViews;

  Application(Database source, Random random, Consumer<String> log) {
    this.source = source;
    this.random = random;
    this.log = log;
  }

  /** CREATETABLES leaves out the views that there are before it. */
  void allowViews() {
    makesViews = true;
  }

  void write() {
    run(Stream.generate(this::change).limit(1 + random.nextInt(3)).collect(joining("; ")));
  }

  void migrate() {
    run(
        switch (random.nextInt(4)) {
          case 0 -> change() + "; " + ddl();
          case 1 ->
              ddl()
                  + "; "
                  + insert(FILTERED, 1)
                  + "; UPDATE "
                  + FILTERED
                  + " SET v = v + 1 WHERE id % 4 = 0";
          default -> ddl();
        });
  }

  /**
   * What the source refuses, such as a drop that a foreign key forbids, is no part of the history.
   */
  private void run(String transaction) {
    try {
      source.run(transaction);
      log.accept("source: " + transaction);
    } catch (IllegalStateException refused) {
      log.accept(
          "source refuses: "
              + transaction
              + " ("
              + refused.getMessage().lines().findFirst().orElse("")
              + ")");
    }
  }

  private String change() {
    String table = table("NOT relispartition");
    String some = " WHERE id % " + (2 + random.nextInt(5)) + " = " + random.nextInt(2);
    return switch (random.nextInt(12)) {
      case 0, 1, 2, 3 -> insert(table, 1 + random.nextInt(3));
      case 4 -> insert(table, 100);
      case 5, 6, 7 -> "UPDATE " + table + " SET v = v + 1" + some;
      case 8 ->
          "UPDATE "
              + table
              + " SET id = "
              + ++lastId
              + " WHERE id = (SELECT min(id) FROM "
              + table
              + ")";
      case 9, 10 -> "DELETE FROM " + table + some + " AND v % 2 = 0";
      default -> "TRUNCATE " + table + " CASCADE; " + insert(table, 5);
    };
  }

  private String insert(String table, int rows) {
    return "INSERT INTO "
        + table
        + " (id, v) SELECT g, g FROM generate_series("
        + (lastId + 1)
        + ", "
        + (lastId += rows)
        + ") g";
  }

  private String ddl() {
    String any = table("NOT relispartition");
    String plain = table("relkind = 'r' AND NOT relispartition AND relname <> '" + FILTERED + "'");
    String other =
        table(
            "relkind = 'r' AND NOT relispartition AND relname NOT IN ('"
                + FILTERED
                + "', '"
                + plain
                + "')");
    String name = "n" + ++lastName;
    return switch (random.nextInt(21)) {
      case 0 ->
          "CREATE TABLE "
              + name
              + " (id int PRIMARY KEY, v int, e mood DEFAULT '"
              + labels().get(0)
              + "'); "
              + insert(name, 5);
      case 1 -> "CREATE TABLE " + name + " AS SELECT id, v FROM " + any;
      case 2 -> "DROP TABLE " + plain + " CASCADE";
      case 3 -> "ALTER TABLE " + plain + " RENAME TO " + name;
      case 4 ->
          "ALTER TABLE %1$s RENAME TO %3$s; ALTER TABLE %2$s RENAME TO %1$s; ALTER TABLE %3$s RENAME TO %2$s"
              .formatted(plain, other, name);
      case 5, 6 ->
          "CREATE TABLE %2$s (LIKE %1$s INCLUDING ALL); INSERT INTO %2$s TABLE %1$s; DROP TABLE %1$s CASCADE; ALTER TABLE %2$s RENAME TO %1$s"
              .formatted(plain, name);
      case 7 -> "ALTER TABLE " + any + " ADD " + name + " int DEFAULT 7";
      case 8, 9 ->
          "ALTER TABLE " + any + " ADD " + name + " uuid NOT NULL DEFAULT gen_random_uuid()";
      case 10 ->
          "ALTER TABLE "
              + any
              + " ALTER v TYPE "
              + (random.nextBoolean() ? "bigint" : "int")
              + " USING v + 1";
      case 11 ->
          "ALTER TABLE "
              + any
              + " DROP "
              + pick(
                  source.query(
                      "SELECT attname FROM pg_attribute WHERE attrelid = '"
                          + any
                          + "'::regclass AND attname ~ '^n' ORDER BY 1"));
      case 12 ->
          "CREATE "
              + (random.nextBoolean() ? "UNIQUE " : "")
              + "INDEX "
              + name
              + " ON "
              + any
              + " (id, v)";
      case 13 -> "ALTER TABLE " + any + " ALTER v SET DEFAULT " + lastName;
      case 14 -> "ALTER TYPE mood ADD VALUE '" + name + "'";
      case 15 ->
          "ALTER TYPE mood RENAME VALUE '%1$s' TO '%3$s'; ALTER TYPE mood RENAME VALUE '%2$s' TO '%1$s'; ALTER TYPE mood RENAME VALUE '%3$s' TO '%2$s'"
              .formatted(labels().get(0), labels().get(1), name);
      case 16 ->
          "CREATE TABLE %1$s PARTITION OF p FOR VALUES FROM (%2$d) TO (%2$d + 10); INSERT INTO p (id, v) VALUES (%2$d, 1)"
              .formatted(name, -10 * lastName);
      case 17 ->
          "ALTER TABLE p DETACH PARTITION " + table("relispartition AND relname <> 'p_rest'");
      case 18 ->
          "CREATE TABLE %1$s (LIKE p INCLUDING ALL); INSERT INTO %1$s (id, v) VALUES (%2$d, 1); ALTER TABLE p ATTACH PARTITION %1$s FOR VALUES FROM (%2$d) TO (%2$d + 10)"
              .formatted(name, -10 * lastName);
      case 19 ->
          "ALTER TABLE %1$s ADD %3$s int; UPDATE %1$s SET %3$s = (SELECT max(id) FROM %2$s); ALTER TABLE %1$s ADD FOREIGN KEY (%3$s) REFERENCES %2$s ON DELETE SET NULL ON UPDATE CASCADE"
              .formatted(plain, other, name);
      default ->
          makesViews
              ? "CREATE VIEW " + name + " AS SELECT id FROM " + any + " t"
              : "COMMENT ON TABLE " + any + " IS '" + name + "'";
    };
  }

  private List<String> labels() {
    return source.query("SELECT unnest(enum_range(NULL::mood))").lines().toList();
  }

  private String table(String condition) {
    return pick(source.query(TABLES.formatted(condition)));
  }

  private String pick(String lines) {
    List<String> names = lines.lines().toList();
    int chosen = random.nextInt(1 << 20);
    return names.isEmpty() ? "none" : names.get(chosen % names.size());
  }
}
