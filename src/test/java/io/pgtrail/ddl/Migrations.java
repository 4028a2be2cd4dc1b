package io.pgtrail.ddl;

import java.util.List;
import java.util.Random;

/**
 * Seeded statements that mix DDL and DML on a few tables. Many do not fit the tables as they are,
 * and fail.
 */
final class Migrations {
  private static final List<String> DDL =
      List.of(
          "CREATE TABLE $t (id int PRIMARY KEY, a int, b text)",
          "CREATE TABLE $t (id int NOT NULL, a serial, c numeric DEFAULT 1.50)",
          "CREATE TABLE $t AS SELECT id, (random() * 99)::int AS $c FROM $u",
          "CREATE TABLE $t (LIKE $u INCLUDING ALL)",
          "DROP TABLE $t CASCADE",
          "ALTER TABLE $t RENAME TO $u",
          "ALTER TABLE $t RENAME TO swap; ALTER TABLE $u RENAME TO $t; ALTER TABLE swap RENAME TO $u",
          "ALTER TABLE $t ADD $c $type",
          "ALTER TABLE $t ADD $c $type DEFAULT '$n'",
          "ALTER TABLE $t ADD $c int NOT NULL DEFAULT random() * 99",
          "ALTER TABLE $t ADD $c bigint DEFAULT extract(epoch FROM now())",
          "ALTER TABLE $t ADD $c int GENERATED ALWAYS AS (id * 2) STORED",
          "ALTER TABLE $t DROP $c CASCADE",
          "ALTER TABLE $t DROP $c, ADD $c $type DEFAULT '$n'",
          "ALTER TABLE $t RENAME $c TO $d",
          "ALTER TABLE $t ALTER $c TYPE $type",
          "ALTER TABLE $t ALTER $c TYPE $type USING id + $n",
          "ALTER TABLE $t ALTER $c SET DEFAULT '$n'",
          "ALTER TABLE $t ALTER $c DROP DEFAULT",
          "ALTER TABLE $t ALTER $c SET NOT NULL",
          "ALTER TABLE $t ALTER $c DROP NOT NULL",
          "ALTER TABLE $t ADD PRIMARY KEY (id)",
          "ALTER TABLE $t DROP CONSTRAINT $t_pkey CASCADE",
          "ALTER TABLE $t ADD CHECK (id > -$n)",
          "ALTER TABLE $t ADD UNIQUE (id, $c)",
          "ALTER TABLE $t ADD FOREIGN KEY (id) REFERENCES $u ON DELETE CASCADE NOT VALID",
          "CREATE INDEX $t_$c ON $t ($c)",
          "DROP INDEX $t_$c",
          "CREATE OR REPLACE VIEW v_$t AS SELECT id FROM $t",
          "TRUNCATE $t CASCADE");
  private static final List<String> DML =
      List.of(
          "INSERT INTO $t (id) SELECT generate_series($n, $n + 9) ON CONFLICT DO NOTHING",
          "INSERT INTO $t (id, $c) VALUES ($n + 100, '$n')",
          "UPDATE $t SET $c = '$n' WHERE id % 3 = $n % 3",
          "UPDATE $t SET id = id + 1000 WHERE id = $n",
          "DELETE FROM $t WHERE id % 10 = $n % 10");
  private static final List<String> TYPES =
      List.of("int", "bigint", "text", "numeric(12, 1)", "varchar(30)", "float8");

  private final Random random;

  Migrations(long seed) {
    random = new Random(seed);
  }

  private String any(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  String statement() {
    return any(random.nextBoolean() ? DDL : DML)
        .replace("$type", any(TYPES))
        .replace("$t", "t" + random.nextInt(4))
        .replace("$u", "t" + random.nextInt(4))
        .replace("$c", any(List.of("a", "b", "c")))
        .replace("$d", any(List.of("a", "b", "c")))
        .replace("$n", Integer.toString(1 + random.nextInt(60)));
  }

  int below(int limit) {
    return random.nextInt(limit);
  }
}
