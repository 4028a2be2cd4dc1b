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
public record Control(Connection connection, GroupRows own, StateTable records) {
  static final String ROW = " WHERE source = ? AND group_name = ? AND lane = 0";
  private static final String RAISE_VERSION = "control_version = control_version + 1";

  /** A Replicat's session holds this for as long as it lasts. */
  private static final String SESSION_LOCK = "(hashtext('pgtrail replicat'), hashtext(?))";

  public Control(Connection connection, CheckpointTable table, SourceId source, GroupName group) {
    this(connection, new GroupRows(table, source, group));
  }

  private Control(Connection connection, GroupRows own) {
    this(connection, own, new StateTable(connection, own));
  }

  /**
   * Waits for the Replicat's open batch, and blocks the next until the caller's transaction ends.
   * That batch reads the states again. Returns {@link #applied}.
   */
  public Lsn lock() throws SQLException {
    if (update(RAISE_VERSION, ROW) == 0) {
      // There is no row to lock yet, so a table lock keeps the Replicat from starting.
      Sql.execute(connection, "LOCK TABLE " + own.checkpoints() + " IN SHARE ROW EXCLUSIVE MODE");
      update(RAISE_VERSION, ROW);
    }
    return applied();
  }

  /** The Replicat has dealt with all that committed before this. */
  public Lsn applied() throws SQLException {
    String sql = "SELECT end_lsn::text FROM " + own.checkpoints() + ROW;
    return Sql.first(connection, sql, row -> Lsn.parse(row.getString(1)), own.source(), own.group())
        .orElse(Lsn.ZERO);
  }

  /** Has the other Replicats of this source read the states anew. */
  public void notifyOthers() throws SQLException {
    update(RAISE_VERSION, " WHERE source = ? AND group_name <> ?");
  }

  /** Shows to other homes that the Replicat runs, until the session ends. */
  public void announce() throws SQLException {
    Sql.strings(connection, "SELECT pg_advisory_lock_shared" + SESSION_LOCK, identity());
  }

  private String identity() {
    return own.table().name() + " " + own.source() + " " + own.group();
  }

  public TargetFeeders lockFeeders(Map<TableName, List<RecordedSource>> added) throws SQLException {
    TargetFeeders.lock(connection, own.source(), added);
    return records.feedersOf(added.keySet());
  }

  /**
   * In a transaction: retires a table of another Replicat in favour of this one. Returns how far
   * the other had applied to it; null, with nothing changed, if it runs.
   */
  public @Nullable Lsn takeOver(TargetFeeders.Group feeder) throws SQLException {
    Control other = new Control(connection, feeder.owner());
    if (!Sql.holds(
        connection, "SELECT pg_try_advisory_xact_lock" + SESSION_LOCK, other.identity())) {
      return null;
    }
    Lsn reached = other.lock().max(feeder.record().state().from());
    other.records.apply(
        List.of(feeder.record().target()), new TableEvent.Retire("REPLICAT " + own.group()));
    return reached;
  }

  /**
   * Keeps the Replicat from the commits at or after {@code lsn}, for that long. False if it has no
   * checkpoint.
   */
  public boolean hold(Lsn lsn, Duration time) throws SQLException {
    return update(holding(lsn, time), ROW) == 1;
  }

  /** Extends a hold. Returns false if it has expired, since the Replicat may then have moved on. */
  public boolean renew(Lsn lsn, Duration time) throws SQLException {
    return update(holding(lsn, time), ROW + " AND hold_until > clock_timestamp()") == 1;
  }

  public void release() throws SQLException {
    update("hold_lsn = NULL, hold_until = NULL", ROW);
  }

  private static String holding(Lsn lsn, Duration time) {
    return "hold_lsn = '%s', hold_until = clock_timestamp() + interval '%s s'"
        .formatted(lsn, time.toSeconds());
  }

  private int update(String assignments, String where) throws SQLException {
    String sql = "UPDATE " + own.checkpoints() + " SET " + assignments + where;
    return Sql.update(connection, sql, own.source(), own.group());
  }
}
