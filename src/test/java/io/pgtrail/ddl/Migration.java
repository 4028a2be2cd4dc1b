package io.pgtrail.ddl;

import io.pgtrail.postgres.Sql;
import io.pgtrail.support.Runner;
import java.sql.SQLException;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

/**
 * From a seed, interleaves DDL and DML of several sessions on one thread. The capture must change
 * no statement's outcome, and the target must end equal.
 *
 * <p>To narrow a failure down, {@code -Dpgtrail.migrations.steps} shortens the seed, and {@code
 * -Dpgtrail.migrations.without} leaves out the statements that match a pattern.
 */
public final class Migration {
  private static final int STEPS = Integer.getInteger("pgtrail.migrations.steps", 250);
  private static final Pattern WITHOUT =
      Pattern.compile(System.getProperty("pgtrail.migrations.without", "^$"));
  private static final List<String> SESSIONS = List.of("a", "b", "c");
  private static final List<String> LEVELS =
      List.of("READ COMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE");

  /** Each section of statements.sql, as often as it is to be drawn from. */
  private static final List<String> SECTIONS =
      List.of(
          "tables create create create columns columns columns alter alter alter alter alter alter drop rows rows rows rows"
              .split(" "));

  /**
   * The server prints a number for an object that is gone, whatever the snapshot.
   * pg_identify_object would crash on some.
   */
  private static final String HAS_DANGLING_DEPENDENCY =
      """
    SELECT bool_or(CASE refclassid::regclass::text WHEN 'pg_namespace' THEN refobjid::regnamespace::text WHEN 'pg_type' THEN refobjid::regtype::text
      WHEN 'pg_proc' THEN refobjid::regproc::text WHEN 'pg_class' THEN refobjid::regclass::text WHEN 'pg_collation' THEN refobjid::regcollation::text
      WHEN 'pg_opclass' THEN coalesce(pg_opclass_is_visible(refobjid)::text, '0') WHEN 'pg_opfamily' THEN coalesce(pg_opfamily_is_visible(refobjid)::text, '0')
      WHEN 'pg_ts_dict' THEN refobjid::regdictionary::text END ~ '^[0-9]+$')
    FROM pg_depend WHERE refobjid >= 16384 AND (xmax = '0' OR age(xmin) <= 0)
    """;

  /**
   * The server has let one session drop what another has come to need, which no target can follow.
   */
  private static final class BrokenCatalog extends RuntimeException {}

  private static final Set<String> SUCCEEDED = ConcurrentHashMap.newKeySet();

  /**
   * An open transaction. One that goes on after errors has a savepoint around each statement, as
   * psql's ON_ERROR_ROLLBACK has.
   */
  private record Transaction(boolean goesOn, Deque<String> savepoints) {}

  private final Link link;
  private final boolean dropsBesideOthers;
  private final Random random;
  private final Statements statements;
  private final Map<String, Transaction> open = new TreeMap<>();

  Migration(Link link, long seed, boolean dropsBesideOthers) {
    this.dropsBesideOthers = dropsBesideOthers;
    this.link = link;
    // Random begins alike for seeds that are close.
    this.random = new Random(new SplittableRandom(seed).nextLong());
    this.statements = new Statements(random);
  }

  /**
   * In every tenth seed the groups are processes, which take longer to start and can be killed
   * outright.
   */
  public static void play(long seed) {
    if (!play(seed, true)) {
      System.out.println(
          "Seed "
              + seed
              + " has broken the twin's catalog, and now drops nothing beside other transactions.");
      play(seed, false);
    }
  }

  /** Returns false at a {@link BrokenCatalog}. */
  private static boolean play(long seed, boolean dropsBesideOthers) {
    try (Link link = new Link(seed % 10 == 1 ? Runner.PROCESSES : Runner.THREADS)) {
      try {
        new Migration(link, seed, dropsBesideOthers).run();
        link.assertEqual();
        return true;
      } catch (BrokenCatalog e) {
        return false;
      } catch (AssertionError | RuntimeException | SQLException e) {
        throw link.explained("Seed " + seed, e);
      }
    }
  }

  /** Returns the lines of statements.sql that no seed so far has got through. */
  public static List<String> neverSucceeded() {
    return Statements.templates().stream().filter(line -> !SUCCEEDED.contains(line)).toList();
  }

  void run() throws SQLException {
    link.run("c", "SET ROLE migrator");
    for (int step = 0; step < 30; step++) {
      statement("a", step < 5 ? "tables" : step < 22 ? "create" : "rows");
    }
    String session = "a";
    for (int step = 0; step < STEPS; step++) {
      session = random.nextBoolean() ? session : statements.any(SESSIONS);
      step(session);
      if (random.nextInt(150) == 0) {
        link.kill(statements.any(List.of("e1", "r1")));
      }
    }
    for (String name : List.copyOf(open.keySet())) {
      end(name, "COMMIT");
    }
    // A target gets an index only once it is valid, and hears nothing of a DROP INDEX CONCURRENTLY
    // that has failed half way. An operator would drop what is invalid.
    for (String index :
        link.twin
            .query(
                "SELECT oid::regclass::text FROM pg_class JOIN pg_index ON indexrelid = oid WHERE relkind IN ('i', 'I') AND NOT indisvalid AND NOT relispartition ORDER BY 1")
            .lines()
            .toList()) {
      link.run("a", "SET LOCAL search_path = public; DROP INDEX " + index);
    }
  }

  private void step(String session) throws SQLException {
    Transaction transaction = open.get(session);
    int roll = random.nextInt(100);
    if (transaction == null && roll < 15) {
      String begin = "BEGIN ISOLATION LEVEL " + statements.any(LEVELS) + "; SELECT 1";
      link.run(session, WITHOUT.matcher(begin).find() ? "BEGIN" : begin);
      open.put(session, new Transaction(random.nextInt(4) > 0, new ArrayDeque<>()));
    } else if (transaction == null || roll >= 28) {
      String section = statements.any(SECTIONS);
      if (dropsBesideOthers || open.isEmpty() || !section.equals("drop")) {
        statement(session, section);
      }
    } else if (roll < 18) {
      end(session, roll < 2 ? "ROLLBACK" : "COMMIT");
    } else if (transaction.savepoints().isEmpty() || roll < 20) {
      transaction.savepoints().push("s" + transaction.savepoints().size());
      link.run(session, "SAVEPOINT " + transaction.savepoints().element());
    } else {
      link.run(session, (roll < 26 ? "ROLLBACK TO " : "RELEASE ") + transaction.savepoints().pop());
    }
  }

  private void end(String session, String how) throws SQLException {
    link.run(session, how);
    open.remove(session);
    requireSoundCatalog();
  }

  /** Each open transaction is asked, since it alone sees what it has made. */
  private void requireSoundCatalog() throws SQLException {
    for (String session : dropsBesideOthers ? SESSIONS : List.<String>of()) {
      if (Sql.holds(link.session(session).catalog(), HAS_DANGLING_DEPENDENCY)) {
        throw new BrokenCatalog();
      }
    }
  }

  private void statement(String session, String section) throws SQLException {
    Optional<Statements.Drawn> drawn = Optional.empty();
    for (int tries = 0; tries < 5 && drawn.isEmpty(); tries++) {
      drawn =
          statements
              .draw(section, link.session(session).catalog())
              .filter(each -> !WITHOUT.matcher(each.sql()).find())
              .filter(
                  each ->
                      !each.sql().contains(" ALTER ATTRIBUTE ")
                          || Set.of(session).containsAll(open.keySet()));
    }
    if (drawn.isEmpty()) {
      return;
    }
    // Drawing has made the twin's session see others' commits, and taking a lock does so for the
    // source's. It must be a new lock, so it is on a catalog that the capture never reads.
    link.session(session).run("SELECT pg_relation_size('pg_largeobject')");
    boolean goesOn = open.containsKey(session) && open.get(session).goesOn();
    String sql = drawn.get().sql();
    if (goesOn) {
      link.run(session, "SAVEPOINT s");
    }
    if (link.run(session, goesOn ? sql + "; RELEASE s" : sql)) {
      SUCCEEDED.add(drawn.get().template());
      if (section.equals("drop")) {
        requireSoundCatalog();
      }
    } else if (goesOn) {
      link.run(session, "ROLLBACK TO s; RELEASE s");
    } else if (open.containsKey(session)) {
      end(session, "ROLLBACK");
    }
  }
}
