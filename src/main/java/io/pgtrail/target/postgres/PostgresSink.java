package io.pgtrail.target.postgres;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Origins;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.log.DdlHistory;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.DdlOutcome;
import io.pgtrail.target.Rejections;
import io.pgtrail.target.SessionRole;
import io.pgtrail.target.TableSink;
import io.pgtrail.target.postgres.checkpoint.CheckpointRow;
import io.pgtrail.target.postgres.checkpoint.GroupRows;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.postgres.ddl.DdlApplier;
import io.pgtrail.target.postgres.ddl.ForeignKeys;
import io.pgtrail.target.postgres.parallel.ParallelApply;
import io.pgtrail.target.postgres.parallel.WorkerLedger;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The Replicat's session with a database. Each batch begins by locking the checkpoint, and ends by
 * moving it. One that only has rows commits asynchronously, so a crash of the target may undo it
 * together with its checkpoint; {@link #durable} says which commit no crash can undo.
 */
final class PostgresSink extends DatabaseSink {
  private static final Duration CATALOG_CACHE_TTL = Duration.ofMinutes(1);

  private record Parts(
      CheckpointRow checkpoint,
      WorkerLedger ledger,
      ParallelApply workers,
      FileLoads fileLoads,
      TargetSequences sequences,
      ForeignKeys keys,
      DdlApplier ddl) {}

  private final Connection connection;
  private final Group group;
  private final Notices notices;
  private final Notices noticesOnce;
  private final SessionRole role;
  private final Interval catalogRefresh = new Interval(CATALOG_CACHE_TTL);

  private @Nullable Parts parts;
  private boolean statesAreStale = true;
  private boolean transactionHasDdl;

  private boolean batchHasDdl;

  /** The version of the states at the start of the batch. */
  private long statesVersion;

  /** The checkpoint that the target is known to have flushed; null while it has none. */
  private @Nullable Checkpoint flushed;

  PostgresSink(PostgresTarget target, ApplySession session, SessionRole role) throws SQLException {
    super(target, session);
    this.connection = session.connection();
    this.group = target.group();
    this.notices = target.notices();
    this.noticesOnce = notices.once();
    this.role = role;
    if (role == SessionRole.REPLICAT && !session.isReplica()) {
      notices.tell(
          Code.NOT_REPLICA_ROLE,
          session.endpoint().role()
              + " may not set session_replication_role, so only tables without triggers, rules and foreign keys can be applied to.");
    }
    if (role == SessionRole.REPLICAT && session.untagged() != null) {
      notices.tell(
          Code.UNTAGGED,
          "An Extract on the target can tell this Replicat's work only by FILTERTABLE. "
              + session.untagged().text());
    }
  }

  private Parts parts() {
    return requireNonNull(parts);
  }

  @Override
  public @Nullable Checkpoint resume(SourceId source, TableMap map, Rejections rejections) {
    Resumed resumed = prepare(source, map, rejections);
    GroupRows own = resumed.control().own();
    StateTable records = resumed.records();
    ReplicatParameters parameters = target.parameters();
    WorkerLedger ledger = new WorkerLedger(own);
    ParallelApply workers =
        call(
            "open the workers' sessions",
            () -> new ParallelApply(group, parameters, session, ledger));
    stalls.include(workers);
    ForeignKeys keys = new ForeignKeys(session, records, notices);
    DdlApplier ddl =
        new DdlApplier(
            new DdlApplier.Context(
                session,
                map,
                resumed.planner(),
                records,
                keys,
                parameters.common().ddl(),
                role,
                new LeftToCutover.Stored(target.home(), group.name())),
            new DdlHistory(target.home(), group),
            target.progress().changeCounters(),
            notices,
            target.stop());
    CheckpointRow checkpoint = new CheckpointRow(session, own);
    FileLoads fileLoads =
        new FileLoads(session, resumed.control(), records.ofFiles(), map, notices);
    TargetSequences sequences = new TargetSequences(session, map, records, noticesOnce);
    parts = new Parts(checkpoint, ledger, workers, fileLoads, sequences, keys, ddl);
    run("read the checkpoint", this::readStoredState);
    return checkpoint.checkpoint();
  }

  private void readStoredState() throws SQLException {
    StateTable records = resumed().records();
    resumed().control().announce();
    parts().checkpoint().read();
    parts().ledger().read(connection);
    reloadStates();
    markEmptied(records);
    Predicate<TableName> mustExist =
        table -> role == SessionRole.REPLICAT && records.states().stateOf(table).streams();
    List<Fault> faults =
        resumed().planner().checkNamedTargets(target.parameters().maps(), mustExist);
    if (!faults.isEmpty()) {
      throw faults.get(0);
    }
    // This also flushes what an earlier session has committed asynchronously.
    commitAndFlush(Lsn.ZERO);
  }

  /** A crash of the server empties its unlogged tables, and leaves the checkpoint as it was. */
  private void markEmptied(StateTable records) throws SQLException {
    List<TableName> unlogged =
        records.states().all().stream()
            .filter(record -> record.hadUnloggedRows() && record.state().streams())
            .map(TableRecord::target)
            .toList();
    for (TableDescription table : new Catalog(connection).tables(unlogged).values()) {
      if (!session.hasRows(table)) {
        TableRecord emptied = records.update(table.name(), this::emptied);
        notices.tell(Code.TABLE_NEEDS_LOAD, requireNonNull(target.adviceOn(emptied)));
      }
    }
  }

  private TableRecord emptied(TableRecord record) {
    Lsn since = parts().checkpoint().lsn().max(record.state().from());
    return record
        .after(new TableEvent.RowsMissing(since, TableState.Cause.EMPTIED))
        .withUnloggedRows(false);
  }

  private void reloadStates() throws SQLException {
    resumed().records().reload();
    resumed().planner().forget();
    if (!group.isLoad()) {
      parts().fileLoads().adopt(parts().checkpoint().lsn());
    }
  }

  @Override
  public BatchStart begin() {
    Parts open = parts();
    return call(
        "lock the checkpoint",
        () -> {
          statesAreStale |= catalogRefresh.isDue();
          boolean reloads = open.checkpoint().lock() || statesAreStale;
          if (reloads) {
            reloadStates();
          }
          statesAreStale = false;
          if (open.workers().exist()) {
            // A second process of this name may have crashed between its workers' commits and the
            // checkpoint's.
            open.ledger().read(connection);
          }
          if (!open.ledger().isAhead()) {
            open.keys().validate(open.checkpoint().lsn());
          }
          session.deferConstraints();
          statesVersion = states().version();
          return new BatchStart(reloads, open.checkpoint().hold());
        });
  }

  /** Under steady traffic this halves a small batch's round trips, from four to two. */
  @Override
  public BatchStart beginOptimistically() {
    Parts open = parts();
    statesAreStale |= catalogRefresh.isDue();
    boolean needsOnlyTheLock =
        role == SessionRole.REPLICAT
            && session.isReplica()
            && !statesAreStale
            && !open.workers().exist()
            && !open.ledger().isAhead()
            && open.keys().areAllValidated();
    if (!needsOnlyTheLock || !open.checkpoint().deferLock()) {
      return begin();
    }
    statesVersion = states().version();
    return new BatchStart(false, null);
  }

  @Override
  void lockIfDeferred() throws SQLException {
    if (parts != null) {
      parts.checkpoint().lockIfDeferred();
    }
  }

  @Override
  public List<TableSink> bind(TableDefinition source, Predicate<TableMap.Route> wanted) {
    List<TableSink> tables =
        super.bind(
            source,
            route -> {
              boolean isWanted = wanted.test(route);
              // The Replicat that reads the files is the one that the others wait for.
              if (isWanted && !group.isLoad()) {
                parts().fileLoads().requireNotLoading(route.target());
              }
              return isWanted;
            });
    for (TableSink table : tables) {
      TableDescription description = DatabaseTable.planOf(table).target();
      if (description.unlogged()) {
        noticesOnce.tell(Code.TARGET_UNLOGGED, TargetCheck.unlogged(description.name()).text());
      }
    }
    return tables;
  }

  @Override
  public void beginSource() {
    apply(parts().fileLoads()::forget);
  }

  @Override
  public boolean adopt() {
    boolean wasAhead = parts().ledger().isAhead();
    run(
        "adopt the checkpoint",
        () -> parts().ledger().deleteBefore(connection, new TrailPosition(Trail.LAST_SEQUENCE, 0)));
    // A server has room for few origins, and each host's group has its own.
    try (Connection other = Connections.open(session.endpoint(), "replicat " + group.name())) {
      Origins.dropIdleNamesakes(other, group.name(), group.uniqueName());
    } catch (SQLException e) {
      throw SqlFaults.of(e, session.endpoint(), "adopt the checkpoint");
    }
    return wasAhead;
  }

  @Override
  public boolean hasApplied(TrailRecord record) {
    return parts().ledger().has(record);
  }

  @Override
  public void follow(TrailRecord record, Event.Begin transaction) {
    Event event = record.event();
    Lsn commit = transaction.commitLsn();
    if (event instanceof Event.Sequences values) {
      apply(() -> parts().sequences().advance(values.values()));
    } else if (event instanceof Event.Snapshot snapshot && transaction.isOfSnapshot()) {
      flush();
      apply(() -> parts().fileLoads().apply(snapshot, routes(snapshot.table()), commit));
    } else if (event instanceof Event.Commit && transactionHasDdl) {
      transactionHasDdl = false;
      flush();
      apply(() -> parts().ddl().endTransaction(commit));
    }
  }

  @Override
  public DdlOutcome applyDdl(TrailRecord record, DdlCommand command, Event.Begin transaction) {
    transactionHasDdl = true;
    batchHasDdl = true;
    return call(
        APPLYING,
        () -> {
          resumed().rows().finishTables();
          DdlOutcome outcome = parts().ddl().apply(record, command, transaction);
          resumed().planner().forget();
          for (TableName gone : resumed().planner().namesGone(command)) {
            resumed().rows().forget(gone);
            parts().workers().forget(gone);
          }
          return outcome;
        });
  }

  @Override
  public void finishTransactions(TrailRecord commit) {
    resumed().planner().endAhead();
    write(
        APPLYING,
        () -> {
          RowWriter rows = resumed().rows();
          if (parts().checkpoint().isLockDeferred() && rows.canFinishAtOnce()) {
            rows.finishAtOnce(parts().checkpoint().takeDeferredLock(), commit);
          } else {
            lockIfDeferred();
            rows.offerTo(parts().workers());
            rows.finish(commit);
          }
        });
  }

  /** Workers take only a whole batch, so there is nothing to start early for them. */
  @Override
  public boolean startFlush() {
    return !parts().workers().exist() && super.startFlush();
  }

  @Override
  public void commit(@Nullable Checkpoint next) {
    Parts open = parts();
    run(
        "commit",
        () -> {
          resumed().rows().endBatch();
          if (next != null) {
            open.workers().commit(connection, next);
          }
          open.ddl().commit();
          if (next == null) {
            commitAndFlush(Lsn.ZERO);
          } else if (mayCommitAsynchronously(next)) {
            open.checkpoint().commit(next, ApplySession.Commit.ASYNCHRONOUS);
          } else {
            open.checkpoint().commit(next, ApplySession.Commit.SYNCHRONOUS);
            flushed = next;
          }
          batchHasDdl = false;
        });
  }

  /**
   * The home's files tell of DDL, of states, of an order to reposition and that the group has left
   * the trail's start, so no crash may undo those.
   */
  private boolean mayCommitAsynchronously(Checkpoint next) {
    return role == SessionRole.REPLICAT
        && target.parameters().commitsAsynchronously()
        && !batchHasDdl
        && statesVersion == states().version()
        && flushed != null
        && !flushed.position().equals(TrailPosition.START)
        && Objects.equals(flushed.startId(), next.startId());
  }

  private void commitAndFlush(Lsn source) throws SQLException {
    session.commit(source);
    flushed = parts().checkpoint().checkpoint();
  }

  @Override
  public TrailPosition durable(Checkpoint committed) {
    return requireNonNull(flushed).position();
  }

  /**
   * The server flushes only for a transaction that has written, which locking the checkpoint does.
   */
  @Override
  public void sync() {
    run(
        "commit",
        () -> {
          statesAreStale |= parts().checkpoint().lock();
          commitAndFlush(parts().checkpoint().lsn());
        });
  }

  @Override
  public void rollBack() {
    statesAreStale = true;
    transactionHasDdl = false;
    parts().ddl().rollBack();
    parts().checkpoint().rollBack();
    write(
        "roll back",
        () -> {
          resumed().rows().endBatch();
          parts().workers().rollBack();
          connection.rollback();
        });
  }

  @Override
  public void close() {
    if (parts != null) {
      parts.workers().close();
    }
    super.close();
  }
}
