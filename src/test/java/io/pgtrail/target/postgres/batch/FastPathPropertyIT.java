package io.pgtrail.target.postgres.batch;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SearchPath;
import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.Catalog;
import io.pgtrail.support.Database;
import io.pgtrail.support.Samples;
import io.pgtrail.support.Server;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.CopyRows;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.batch.FastPathResult.Outcome;
import io.pgtrail.target.postgres.parallel.ChangePartitioner;
import io.pgtrail.target.postgres.row.OrderedPath;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.lifecycle.AfterProperty;
import net.jqwik.api.lifecycle.BeforeProperty;
import net.jqwik.api.lifecycle.BeforeTry;
import net.jqwik.api.statistics.Statistics;

/** The ordered path defines what is right; the fast path may fail, but never end otherwise. */
class FastPathPropertyIT {
  private static final String FAILS = "the ordered path fails";

  /** The target's own column shows whether a row was kept, or deleted and inserted again. */
  private static final String CONTENTS =
      "SELECT id, coalesce(tag, 'null'), coalesce(big, 'null'), coalesce(other, 'null')%s FROM %s ORDER BY id::text";

  /** So small that a few dozen changes are sorted and copied, as thousands are under load. */
  private static final FastPath.Limits SMALL = new FastPath.Limits(2, 2, false);

  private static final List<FastPath.Limits> LIMITS =
      List.of(
          SMALL,
          new FastPath.Limits(500, 256, false),
          new FastPath.Limits(Integer.MAX_VALUE, 2, true));

  private final Map<SimulatedSource, TablePlan> tables = new LinkedHashMap<>();

  private Database database;
  private Connection connection;

  @BeforeProperty
  void connect() throws SQLException {
    database = Server.target().createDatabase(Server.uniqueName("property"));
    connection =
        Connections.open(Endpoint.parse(database.address("postgres"), null, Map.of()), "test");
    Sql.execute(
        connection,
        """
        CREATE SEQUENCE public.copies; SELECT nextval('public.copies');
        CREATE FUNCTION public.count_copy() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          IF current_query() LIKE 'COPY%' THEN PERFORM nextval('public.copies'); END IF;
          RETURN NULL;
        END $$""");
    connection.setAutoCommit(false);
  }

  @AfterProperty
  void disconnect() throws SQLException {
    connection.close();
    database.drop();
  }

  @BeforeTry
  void forgetTables() throws SQLException {
    connection.rollback();
    tables.clear();
  }

  @Property(tries = 300, seed = "20260101")
  void bothPathsEndWithTheSourcesRows(
      @ForAll long seed,
      @ForAll @IntRange(min = 3, max = 300) int length,
      @ForAll boolean fullIdentity,
      @ForAll boolean secondUnique)
      throws SQLException {
    Random random = new Random(seed + length);
    FastPath.Limits limits = LIMITS.get(random.nextInt(LIMITS.size()));
    for (int left = 1 + random.nextInt(3); left > 0; left--) {
      SimulatedSource source = addTable(random, fullIdentity, secondUnique);
      // Rows collide in a second index only while some of the first ones are left.
      IntStream.range(0, secondUnique ? 10 + length % 10 : length).forEach(i -> source.change());
    }
    String expected = outcome(this::applyInOrder);
    long copies = copies();
    String inOneGo = outcome(() -> fastPath(limits).attempt(runs()).isApplied());
    boolean hasCopied = copies() > copies;
    String withFallback = outcome(() -> applyInterleaved(random, limits));

    assertThat(withFallback).isEqualTo(expected).isNotEqualTo(FAILS);
    assertThat(inOneGo).isIn(expected, FAILS);
    Statistics.collect(inOneGo.equals(FAILS) ? "fell back" : hasCopied ? "copied" : "folded");
    Statistics.coverage(
        cases -> {
          cases.check("folded").percentage(share -> share > 25);
          cases.check("copied").percentage(share -> share > 5);
          cases.check("fell back").percentage(share -> share > 5);
        });
  }

  @Property(tries = 150, seed = "20260103")
  void theWorkersSharesGiveTheSourcesRowsInAnyOrder(
      @ForAll long seed, @ForAll @IntRange(min = 2, max = 5) int workers) throws SQLException {
    Random random = new Random(seed + workers);
    for (int left = 1 + random.nextInt(3); left > 0; left--) {
      SimulatedSource source = addTable(random, random.nextBoolean(), false);
      if (random.nextBoolean()) {
        source.keepKeys();
      }
      IntStream.range(0, 80).forEach(i -> source.change());
    }
    List<List<TableChanges>> shares = new ArrayList<>(ChangePartitioner.over(workers, runs()));
    Collections.shuffle(shares, random);

    String byWorkers =
        outcome(
            () -> {
              for (List<TableChanges> share : shares) {
                PendingChanges pending =
                    new PendingChanges(
                        fastPath(SMALL), connection, new OrderedPath(connection)::apply);
                share.forEach(
                    run -> run.changes().forEach(change -> pending.add(run.plan(), change)));
                pending.flush(PendingChanges.Savepoint.RELEASED);
              }
              return true;
            });

    assertThat(byWorkers).isEqualTo(outcome(this::applyInOrder)).isNotEqualTo(FAILS);
    Statistics.collect(
        shares.stream().mapToInt(List::size).sum() > tables.size() ? "by key" : "by table");
    Statistics.coverage(
        cases -> {
          cases.check("by key").percentage(share -> share > 30);
          cases.check("by table").percentage(share -> share > 10);
        });
  }

  @Property(tries = 500, seed = "20260102")
  void onATargetThatHasDriftedTheFastPathHidesNothing(
      @ForAll long seed,
      @ForAll @IntRange(min = 3, max = 25) int length,
      @ForAll @IntRange(max = SimulatedSource.KEYS - 1) int driftedKey)
      throws SQLException {
    SimulatedSource source = addTable(new Random(seed + length), false, false);
    if (Sql.update(connection, "DELETE FROM public.t0 WHERE id = ?", driftedKey) == 0) {
      Sql.update(connection, "INSERT INTO public.t0 (id) VALUES (?)", driftedKey);
    }
    IntStream.range(0, length).forEach(i -> source.change());

    String expected = outcome(this::applyInOrder);
    String fast = outcome(() -> fastPath(SMALL).attempt(runs()).isApplied());

    assertThat(fast).isIn(expected, FAILS);
    Statistics.collect(
        expected.equals(FAILS) ? "both fail" : fast.equals(FAILS) ? "fell back" : "both work");
    Statistics.coverage(
        cases -> {
          cases.check("both fail").percentage(share -> share > 25);
          cases.check("both work").percentage(share -> share > 15);
        });
  }

  @Example
  void aFailedAttemptGivesItsReason() throws SQLException {
    SimulatedSource source = addTable(new Random(1), false, false);
    Sql.execute(connection, "DELETE FROM public.t0; INSERT INTO public.t0 (id) VALUES (1)");
    while (source.changes.isEmpty()) {
      source.change();
    }
    RowChange.Kind insert = RowChange.Kind.INSERT;
    RowChange.Kind delete = RowChange.Kind.DELETE;

    assertThat(attempt(source, List.of(insert, insert, delete), "2", "2", "1"))
        .isEqualTo(new FastPathResult(Outcome.CONTRADICTORY_CHANGES, source.table().name(), ""));
    assertThat(attempt(source, List.of(delete, delete, delete), "1", "2", "3"))
        .isEqualTo(new FastPathResult(Outcome.WRONG_ROW_COUNT, source.table().name(), ""));
    assertThat(attempt(source, List.of(insert, insert, insert), "1", "2", "3"))
        .isEqualTo(new FastPathResult(Outcome.STATEMENT_FAILED, source.table().name(), "23505"));
    assertThat(attempt(source, List.of(delete, insert, insert), "1", "2", "3").isApplied())
        .isTrue();
  }

  /** Tries one change of each kind, with the key at the same place, and then undoes them. */
  private FastPathResult attempt(SimulatedSource source, List<RowChange.Kind> kinds, String... keys)
      throws SQLException {
    List<MappedChange> changes = new ArrayList<>();
    for (int i = 0; i < keys.length; i++) {
      Row row = ArrayRows.rowOf(keys[i], "a", "b", "c");
      boolean inserts = kinds.get(i) == RowChange.Kind.INSERT;
      changes.add(
          source
              .changes
              .get(0)
              .with(
                  new RowChange(
                      kinds.get(i), source.table(), inserts ? null : row, inserts ? row : null)));
    }
    Sql.execute(connection, "SAVEPOINT trial");
    FastPathResult result =
        fastPath(SMALL).attempt(List.of(new TableChanges(tables.get(source), changes)));
    Sql.execute(connection, "ROLLBACK TO trial");
    return result;
  }

  private SimulatedSource addTable(Random random, boolean fullIdentity, boolean secondUnique)
      throws SQLException {
    String name = "public.t" + tables.size();
    SimulatedSource source = new SimulatedSource(name, random, fullIdentity);
    Sql.execute(
        connection,
        "CREATE TABLE "
            + name
            + " (mine text, other text, id bigint PRIMARY KEY, big text, tag text"
            + (secondUnique ? " UNIQUE)" : ")"));
    TablePlan plan =
        new TablePlan(
            source.table(),
            new Catalog(connection).table(source.table().name()).orElseThrow(),
            Samples.replicat("MAP *.*, TARGET *.*;").maps().get(0),
            SearchPath.NONE);
    CopyRows.copy(connection, plan, CopyRows.encode(plan, source.rows()));
    Sql.execute(connection, "UPDATE " + name + " SET mine = 'was ' || id");
    // The plan is made first, so that it does not know of the trigger and still folds changes.
    Sql.execute(
        connection,
        "CREATE TRIGGER c AFTER INSERT ON " + name + " EXECUTE FUNCTION public.count_copy()");
    tables.put(source, plan);
    return source;
  }

  private long copies() throws SQLException {
    return Long.parseLong(Database.query(connection, "SELECT last_value FROM public.copies"));
  }

  private FastPath fastPath(FastPath.Limits limits) throws SQLException {
    return new FastPath(connection, limits);
  }

  private List<TableChanges> runs() {
    return tables.entrySet().stream()
        .map(table -> new TableChanges(table.getValue(), table.getKey().changes))
        .toList();
  }

  private boolean applyInOrder() throws SQLException {
    OrderedPath ordered = new OrderedPath(connection);
    for (TableChanges run : runs()) {
      for (MappedChange change : run.changes()) {
        ordered.apply(run.plan(), change);
      }
    }
    return true;
  }

  /** Hands the tables' changes over in a random order among the tables, as a trail has them. */
  private boolean applyInterleaved(Random random, FastPath.Limits limits) throws SQLException {
    PendingChanges pending =
        new PendingChanges(fastPath(limits), connection, new OrderedPath(connection)::apply);
    List<SimulatedSource> turns = new ArrayList<>();
    Map<SimulatedSource, Iterator<MappedChange>> next = new HashMap<>();
    for (SimulatedSource source : tables.keySet()) {
      turns.addAll(Collections.nCopies(source.changes.size(), source));
      next.put(source, source.changes.iterator());
    }
    Collections.shuffle(turns, random);
    turns.forEach(source -> pending.add(tables.get(source), next.get(source).next()));
    pending.flush(PendingChanges.Savepoint.RELEASED);
    for (SimulatedSource source : tables.keySet()) {
      assertThat(contents(source, "")).isEqualTo(source.contents());
    }
    return true;
  }

  private String contents(SimulatedSource source, String moreColumns) throws SQLException {
    return Database.query(connection, CONTENTS.formatted(moreColumns, source.table().name().sql()));
  }

  /** The tables after the work, which is then undone. */
  private String outcome(Sql.Work<Boolean> work) throws SQLException {
    Sql.execute(connection, "SAVEPOINT trial");
    try {
      if (!work.run()) {
        return FAILS;
      }
      StringBuilder all = new StringBuilder();
      for (SimulatedSource source : tables.keySet()) {
        all.append(contents(source, ", mine")).append("\n\n");
      }
      return all.toString();
    } catch (ChangeFailure e) {
      return FAILS;
    } catch (SQLException e) {
      assertThat(e.getSQLState()).as(e.getMessage()).isEqualTo("23505");
      return FAILS;
    } finally {
      Sql.execute(connection, "ROLLBACK TO trial");
    }
  }
}
