package io.pgtrail.target.postgres.batch;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.Catalog;
import io.pgtrail.support.Database;
import io.pgtrail.support.Samples;
import io.pgtrail.support.Server;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.postgres.CopyRows;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.row.OrderedPath;
import io.pgtrail.trail.TrailRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.lifecycle.AfterProperty;
import net.jqwik.api.lifecycle.BeforeProperty;
import net.jqwik.api.statistics.Statistics;

/** The ordered path defines what is right; the fast path may fail, but never end otherwise. */
class FastPathPropertyIT {
  private static final String FAILS = "the ordered path fails";

  /** The target's own column shows whether a row was kept, or deleted and inserted again. */
  private static final String CONTENTS =
      "SELECT id, coalesce(tag, 'null'), coalesce(big, 'null'), coalesce(other, 'null')%s FROM public.t ORDER BY id::text";

  private Database database;
  private Connection connection;

  @BeforeProperty
  void connect() throws SQLException {
    database = Server.target().createDatabase(Server.uniqueName("property"));
    connection =
        Connections.open(Endpoint.parse(database.address("postgres"), null, Map.of()), "test");
    connection.setAutoCommit(false);
  }

  @AfterProperty
  void disconnect() throws SQLException {
    connection.close();
    database.drop();
  }

  @Property(tries = 500, seed = "20260101")
  void bothPathsEndWithTheSourcesRows(
      @ForAll long seed,
      @ForAll @IntRange(min = 3, max = 300) int length,
      @ForAll boolean fullIdentity,
      @ForAll boolean secondUnique)
      throws SQLException {
    SimulatedSource source = new SimulatedSource(new Random(seed + length), fullIdentity);
    TablePlan plan = prepare(source, secondUnique);
    // Rows collide in a second index only while some of the first ones are left.
    IntStream.range(0, secondUnique ? 10 + length % 10 : length).forEach(i -> source.change());
    OrderedPath ordered = new OrderedPath(connection);

    String expected = outcome(() -> applyInOrder(plan, source));
    String inOneGo =
        outcome(
            () ->
                new FastPath(connection, ordered, false)
                    .attempt(List.of(new TableChanges(plan, source.changes))));
    String withFallback =
        outcome(
            () -> {
              PendingChanges pending =
                  new PendingChanges(connection, ordered, ordered::apply, false);
              source.changes.forEach(change -> pending.add(plan, change));
              pending.flush();
              assertThat(Database.query(connection, CONTENTS.formatted("")))
                  .isEqualTo(source.contents());
              return true;
            });

    assertThat(withFallback).isEqualTo(expected).isNotEqualTo(FAILS);
    assertThat(inOneGo).isIn(expected, FAILS);
    Statistics.collect(inOneGo.equals(FAILS) ? "fell back" : "folded");
    Statistics.coverage(
        cases -> {
          cases.check("folded").percentage(share -> share > 30);
          cases.check("fell back").percentage(share -> share > 5);
        });
  }

  @Property(tries = 700, seed = "20260102")
  void onATargetThatHasDriftedTheFastPathHidesNothing(
      @ForAll long seed,
      @ForAll @IntRange(min = 3, max = 25) int length,
      @ForAll @IntRange(max = SimulatedSource.KEYS - 1) int driftedKey)
      throws SQLException {
    SimulatedSource source = new SimulatedSource(new Random(seed + length), false);
    TablePlan plan = prepare(source, false);
    if (Sql.update(connection, "DELETE FROM public.t WHERE id = ?", driftedKey) == 0) {
      Sql.update(connection, "INSERT INTO public.t (id) VALUES (?)", driftedKey);
    }
    IntStream.range(0, length).forEach(i -> source.change());

    String expected = outcome(() -> applyInOrder(plan, source));
    assertThat(
            outcome(
                () ->
                    new FastPath(connection, new OrderedPath(connection), false)
                        .attempt(List.of(new TableChanges(plan, source.changes)))))
        .isIn(expected, FAILS);
    Statistics.collect(expected.equals(FAILS));
    Statistics.coverage(cases -> cases.check(true).percentage(share -> share > 25));
  }

  private TablePlan prepare(SimulatedSource source, boolean secondUnique) throws SQLException {
    connection.rollback();
    Sql.execute(
        connection,
        "CREATE TABLE public.t (mine text, other text, id bigint PRIMARY KEY, big text, tag text"
            + (secondUnique ? " UNIQUE)" : ")"));
    TablePlan plan =
        new TablePlan(
            source.table(),
            new Catalog(connection).table(source.table().name()).orElseThrow(),
            Samples.replicat("MAP *.*, TARGET *.*;").maps().get(0));
    new CopyRows(connection).copy(plan, source.rows());
    Sql.execute(connection, "UPDATE public.t SET mine = 'was ' || id");
    return plan;
  }

  private boolean applyInOrder(TablePlan plan, SimulatedSource source) throws SQLException {
    for (TrailRecord change : source.changes) {
      new OrderedPath(connection).apply(plan, change);
    }
    return true;
  }

  /** The table after the work, which is then undone. */
  private String outcome(Sql.Work<Boolean> work) throws SQLException {
    Sql.execute(connection, "SAVEPOINT trial");
    try {
      return work.run() ? Database.query(connection, CONTENTS.formatted(", mine")) : FAILS;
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
