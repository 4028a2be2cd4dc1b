package io.pgtrail.target.postgres;

import static java.util.Objects.requireNonNull;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Event;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.schema.Catalog;
import io.pgtrail.target.Destination;
import io.pgtrail.target.Rejections;
import io.pgtrail.target.Sink;
import io.pgtrail.target.SinkFailure;
import io.pgtrail.target.TableRecords;
import io.pgtrail.target.TableSink;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.Baseline;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.trail.TrailRecord;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Writes rows, truncates and table states for the Replicat and for a load's cursor. A batch is one
 * transaction, so a crash leaves all of it or none, except for what parallel workers commit.
 */
abstract class DatabaseSink implements Sink, TableRecords {
  static final String APPLYING = "apply changes";
  private static final String KEEPING_STATES = "keep the states of the tables";

  record Resumed(Control control, StateTable records, Planner planner, RowWriter rows) {}

  final PostgresTarget target;
  final ApplySession session;
  final StallWatch stalls;
  private @Nullable Resumed resumed;
  private boolean isWorking;

  DatabaseSink(PostgresTarget target, ApplySession session) throws SQLException {
    this.target = target;
    this.session = session;
    this.stalls =
        new StallWatch(session, target.group().name(), target.progress(), target.notices());
  }

  Resumed prepare(SourceId source, TableMap map, Rejections rejections) {
    Control control =
        new Control(session.connection(), target.checkpoints(), source, target.group().name());
    StateTable records = control.records();
    boolean fastPath = target.parameters().fastPath();
    RowWriter rows =
        call(
            APPLYING,
            () -> new RowWriter(session, records, target.collisions(), rejections, fastPath));
    resumed = new Resumed(control, records, new Planner(map, session), rows);
    return resumed;
  }

  Resumed resumed() {
    return requireNonNull(resumed);
  }

  void apply(ApplySession.Step step) {
    run(APPLYING, step);
  }

  void run(String doing, ApplySession.Step step) {
    call(doing, step.asWork());
  }

  /** Runs work that needs the connection to itself. */
  <T> T call(String doing, Sql.Work<T> work) {
    return watched(
        doing,
        () -> {
          if (resumed != null) {
            resumed.rows().awaitStarted();
          }
          lockIfDeferred();
          return work.run();
        });
  }

  /** Runs before the connection is used, for a batch that has begun without its lock. */
  void lockIfDeferred() throws SQLException {}

  /** Runs a step of the {@link RowWriter} that knows of the statements which it has under way. */
  void write(String doing, ApplySession.Step step) {
    watched(doing, step.asWork());
  }

  /** Runs work under the {@link StallWatch}. It is reentrant, since an error rule may write. */
  private <T> T watched(String doing, Sql.Work<T> work) {
    if (isWorking) {
      return translatingErrors(doing, work);
    }
    isWorking = true;
    try {
      return stalls.watching(doing, () -> explainingRights(doing, work));
    } finally {
      isWorking = false;
    }
  }

  private <T> T explainingRights(String doing, Sql.Work<T> work) throws SQLException {
    try {
      return translatingErrors(doing, work);
    } catch (RightNeeded needed) {
      throw needed.explain(session);
    }
  }

  private <T> T translatingErrors(String doing, Sql.Work<T> work) {
    try {
      return work.run();
    } catch (SQLException e) {
      throw SinkFailure.from(SqlFaults.of(e, session.endpoint(), doing));
    }
  }

  @Override
  public TableRecords records() {
    return this;
  }

  @Override
  public TableStates states() {
    return resumed().records().states();
  }

  @Override
  public void update(Collection<TableName> tables, UnaryOperator<TableRecord> change) {
    run(KEEPING_STATES, () -> resumed().records().update(tables, change));
  }

  @Override
  public void setBaseline(Baseline baseline) {
    run(KEEPING_STATES, () -> resumed().records().setBaseline(baseline));
  }

  @Override
  public @Nullable String otherFeeder(TableName table, RecordedSource own) {
    return call(KEEPING_STATES, () -> resumed().records().feedersOf(List.of(table)))
        .other(table, List.of(own));
  }

  @Override
  public void requireOnlyFeeder(Map<TableName, List<RecordedSource>> added) {
    call(KEEPING_STATES, () -> resumed().control().lockFeeders(added)).requireNoDuplicate(added);
  }

  @Override
  public List<TableMap.Route> routes(TableDefinition source) {
    return call(APPLYING, () -> resumed().planner().routes(source, unused -> false));
  }

  @Override
  public boolean exists(TableName table) {
    return !call(APPLYING, () -> new Catalog(session.connection()).existing(List.of(table)))
        .isEmpty();
  }

  @Override
  public void expect(
      Set<TableDefinition> sources, BiPredicate<TableDefinition, TableMap.Route> wanted) {
    apply(() -> resumed().planner().describeAhead(sources, wanted));
  }

  @Override
  public List<TableSink> bind(TableDefinition source, Predicate<TableMap.Route> wanted) {
    Planner planner = resumed().planner();
    List<TableSink> tables = new ArrayList<>();
    apply(
        () -> {
          for (Planner.Planned planned : planner.plan(source, wanted)) {
            TableMap.Route route = TableMap.exceptionRoute(planned.route());
            Planner.Planned exceptions = route == null ? null : planner.plan(source, route);
            tables.add(new DatabaseTable(this, source, planned, exceptions));
          }
        });
    return tables;
  }

  @Override
  public void truncate(
      TrailRecord record, Event.Begin transaction, List<Destination> tables, boolean isPartial) {
    List<TablePlan> plans =
        tables.stream().map(each -> DatabaseTable.planOf(each.table())).toList();
    apply(() -> resumed().rows().truncate(record, plans, isPartial));
    tables.forEach(table -> table.counter().count(ChangeCounters.Measure.TRUNCATES));
  }

  @Override
  public void flush() {
    resumed().planner().endAhead();
    write(
        APPLYING,
        () -> {
          lockIfDeferred();
          resumed().rows().flush();
        });
  }

  @Override
  public boolean startFlush() {
    resumed().planner().endAhead();
    write(
        APPLYING,
        () -> {
          lockIfDeferred();
          resumed().rows().startFlush();
        });
    return true;
  }

  @Override
  public void close() {
    stalls.close();
    if (resumed != null && resumed.rows().isBusy()) {
      Connections.discard(session.connection());
    }
    session.close();
  }
}
