package io.pgtrail.migrate.snapshot;

import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.postgres.Sql;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** Reads source tables under a snapshot. The connection must not be in autocommit. */
public record SnapshotReader(Snapshot snapshot, Connection source) {
  /** Slices of this size make transactions of a modest size. */
  private static final int SLICES_AS_FOR_READERS = 4;

  /** PostgreSQL's own types have OIDs below this. */
  private static final int FIRST_USER_OID = 16384;

  @FunctionalInterface
  public interface Taker<T> {
    void take(T item) throws SQLException, IOException;
  }

  /**
   * Passes each slice to {@code each}, which reads it in a transaction of its own.
   *
   * @throws LeafTable.Changed if what was read is not what the snapshot had
   */
  public void forEachSlice(SourceRows rows, Taker<Slice> each) throws SQLException, IOException {
    for (Slice slice : rows.slices(SLICES_AS_FOR_READERS)) {
      snapshot.enter(source);
      each.take(slice);
    }
    requireUnchanged(rows);
  }

  /** Reads raw COPY data of these columns. The caller has entered the snapshot. */
  void copyOut(
      SourceRows rows, Slice slice, List<String> columns, String options, Taker<byte[]> taker)
      throws SQLException, IOException {
    slice.part().lock(source);
    if (slice.isTidRange()) {
      Sql.execute(
          source, "SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0");
    }
    String copy = "COPY (" + rows.select(slice, columns) + ") TO STDOUT" + options;
    CopyOut out = source.unwrap(PGConnection.class).getCopyAPI().copyOut(copy);
    for (byte[] line = out.readFromCopy(); line != null; line = out.readFromCopy()) {
      taker.take(line);
    }
  }

  /** Reads each row as the trail's insert of it. The caller has entered the snapshot. */
  public void read(SourceRows rows, Slice slice, Taker<RowChange> taker)
      throws SQLException, IOException {
    EvalContext evalContext = new EvalContext(snapshot.transaction());
    TableDefinition table = rows.table().definition();
    Taker<byte[]> parser =
        line -> {
          Row row = CopyText.parse(line, table.columns().size());
          RowChange change = new RowChange(RowChange.Kind.INSERT, table, null, row);
          for (int hop = 0; change != null && hop < rows.hops().size(); hop++) {
            change = rows.hops().get(hop).apply(change, evalContext);
          }
          if (change != null) {
            taker.take(change);
          }
        };
    copyOut(rows, slice, rows.columnNames(), "", parser);
  }

  public void requireUnchanged(TargetTable table) throws SQLException {
    for (SourceMapping feeder : table.feeders()) {
      requireUnchanged(feeder.rows());
    }
  }

  /**
   * Ends the transaction, and fails if the table changed while it was read. PostgreSQL prints an
   * enum's current labels whatever the snapshot, so a renamed label counts too.
   */
  private void requireUnchanged(SourceRows rows) throws SQLException {
    source.rollback();
    rows.requireSameParts(source);
    boolean mayHaveEnums =
        rows.table().definition().columns().stream()
            .anyMatch(column -> Integer.compareUnsigned(column.type().oid(), FIRST_USER_OID) >= 0);
    if (mayHaveEnums && !snapshot.hasLabelsOf(source)) {
      throw new LeafTable.Changed(rows.table().table().name());
    }
  }
}
