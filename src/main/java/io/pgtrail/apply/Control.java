package io.pgtrail.apply;

import io.pgtrail.change.Lsn;
import io.pgtrail.change.SourceId;
import io.pgtrail.change.TableName;
import io.pgtrail.home.GroupName;
import io.pgtrail.params.TablePattern;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;

/**
 * Steers a Replicat through its row of the checkpoint table, whether it runs or not. Each batch of
 * the Replicat holds that row's lock, so whatever is changed under it takes effect between two
 * batches.
 */
public final class Control {
  static final String ROW = " WHERE source = ? AND group_name = ? AND lane = 0";

  private final Connection connection;
  private final CheckpointTable table;
  private final SourceId source;
  private final GroupName group;
  private final TableStates states;

  public Control(Connection connection, CheckpointTable table, SourceId source, GroupName group) {
    this.connection = connection;
    this.table = table;
    this.source = source;
    this.group = group;
    this.states = new TableStates(connection, table, source, group);
  }

  public TableStates states() {
    return states;
  }

  /**
   * In a transaction: waits out the open batch, and has the next one read the states anew. Returns
   * {@link #applied}.
   */
  public Lsn lock() throws SQLException {
    if (update("control_version = control_version + 1", "") == 0) {
      // The Replicat has not begun, and must not until we are done.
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
            source.toString(),
            group.value())
        .orElse(Lsn.ZERO);
  }

  /**
   * In a transaction: makes LIVE the tables that the Replicat has not passed. Returns whether none
   * is left behind.
   */
  public boolean merge() throws SQLException {
    return states.merge(lock());
  }

  /**
   * Keeps the Replicat from the commits at or after {@code lsn}, for that long. False if it has no
   * checkpoint.
   */
  public boolean hold(Lsn lsn, Duration time) throws SQLException {
    return update(holding(lsn, time), "") == 1;
  }

  /**
   * The same for a hold that stands. False if it has run out, so that the Replicat may have gone
   * on.
   */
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
        source.toString(),
        group.value());
  }

  /**
   * Takes the operator's word that the matching tables are as the source has them. Returns those
   * that were not LIVE.
   */
  public List<TableName> declareLive(TablePattern pattern) throws SQLException {
    return Sql.inTransaction(
        connection,
        () -> {
          lock();
          states.reload();
          List<TableStates.Entry> declared =
              states.notLive().stream()
                  .filter(
                      entry -> pattern.matches(entry.source()) || pattern.matches(entry.target()))
                  .toList();
          states.declareLive(declared);
          return declared.stream().map(TableStates.Entry::source).distinct().toList();
        });
  }
}
