package io.pgtrail.target.postgres.checkpoint;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Steers a Replicat through its row of the checkpoint table, whether it runs or not. Each batch of
 * the Replicat holds that row's lock, so whatever is changed under it takes effect between two
 * batches.
 */
public final class Control {
  static final String ROW = " WHERE source = ? AND group_name = ? AND lane = 0";

  /** A Replicat's session holds this for as long as it lasts. */
  private static final String SESSION_LOCK = "(hashtext('pgtrail replicat'), hashtext(?))";

  private final Connection connection;
  private final CheckpointTable table;
  private final String source;
  private final String group;
  private final StateTable records;

  public Control(Connection connection, CheckpointTable table, SourceId source, GroupName group) {
    this(connection, table, source.toString(), group.value());
  }

  private Control(Connection connection, CheckpointTable table, String source, String group) {
    this.connection = connection;
    this.table = table;
    this.source = source;
    this.group = group;
    this.records = new StateTable(connection, table, source, group);
  }

  public StateTable records() {
    return records;
  }

  /**
   * Waits for the Replicat's open batch, and blocks the next until the caller's transaction ends.
   * That batch reads the states again. Returns {@link #applied}.
   */
  public Lsn lock() throws SQLException {
    if (update("control_version = control_version + 1", "") == 0) {
      // There is no row to lock yet, so a table lock keeps the Replicat from starting.
      Sql.execute(connection, "LOCK TABLE " + table.name().sql() + " IN SHARE ROW EXCLUSIVE MODE");
      update("control_version = control_version + 1", "");
    }
    return applied();
  }

  /** The Replicat has dealt with all that committed before this. */
  public Lsn applied() throws SQLException {
    return Sql.first(
            connection,
            "SELECT end_lsn::text FROM " + table.name().sql() + ROW,
            row -> Lsn.parse(row.getString(1)),
            source,
            group)
        .orElse(Lsn.ZERO);
  }

  /** Has the other Replicats of this source read the states anew. */
  public void notifyOthers() throws SQLException {
    Sql.update(
        connection,
        "UPDATE "
            + table.name().sql()
            + " SET control_version = control_version + 1 WHERE source = ? AND group_name <> ?",
        source,
        group);
  }

  /** Shows to other homes that the Replicat runs, until the session ends. */
  public void announce() throws SQLException {
    Sql.strings(connection, "SELECT pg_advisory_lock_shared" + SESSION_LOCK, identity());
  }

  private String identity() {
    return table.name() + " " + source + " " + group;
  }

  public TargetFeeders lockFeeders(Map<TableName, List<RecordedSource>> added) throws SQLException {
    TargetFeeders.lock(connection, source, added);
    return records.feedersOf(added.keySet());
  }

  /**
   * In a transaction: retires a table of another Replicat in favour of this one. Returns how far
   * the other had applied to it; null, with nothing changed, if it runs.
   */
  public @Nullable Lsn takeOver(TargetFeeders.Group feeder) throws SQLException {
    Control other = new Control(connection, feeder.checkpoints(), feeder.source(), feeder.name());
    if (!Sql.holds(
        connection, "SELECT pg_try_advisory_xact_lock" + SESSION_LOCK, other.identity())) {
      return null;
    }
    Lsn reached = other.lock().max(feeder.record().state().from());
    other.records.apply(
        List.of(feeder.record().target()), new TableEvent.Retire("REPLICAT " + group));
    return reached;
  }

  /**
   * Keeps the Replicat from the commits at or after {@code lsn}, for that long. False if it has no
   * checkpoint.
   */
  public boolean hold(Lsn lsn, Duration time) throws SQLException {
    return update(holding(lsn, time), "") == 1;
  }

  /** Extends a hold. Returns false if it has expired, since the Replicat may then have moved on. */
  public boolean renew(Lsn lsn, Duration time) throws SQLException {
    return update(holding(lsn, time), " AND hold_until > clock_timestamp()") == 1;
  }

  public void release() throws SQLException {
    update("hold_lsn = NULL, hold_until = NULL", "");
  }

  private static String holding(Lsn lsn, Duration time) {
    return "hold_lsn = '"
        + lsn
        + "', hold_until = clock_timestamp() + interval '"
        + time.toSeconds()
        + " s'";
  }

  private int update(String assignments, String condition) throws SQLException {
    return Sql.update(
        connection,
        "UPDATE " + table.name().sql() + " SET " + assignments + ROW + condition,
        source,
        group);
  }
}
