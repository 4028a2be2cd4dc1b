package io.pgtrail.migrate.snapshot;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SearchPath;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * A source table that has rows of its own, as it was before a snapshot was taken.
 *
 * @param shape its file and its columns. A snapshot sees no rows of a table that was rewritten
 *     after it
 */
public record LeafTable(int oid, TableName name, long pages, String shape) {
  /** These functions read the current catalog, whatever the transaction's snapshot is. */
  private static final String SHAPE =
      """
      concat_ws(' ', pg_relation_filenode(c.oid), pg_describe_object('pg_class'::regclass, c.oid, 0), (
        SELECT string_agg(pg_describe_object('pg_class'::regclass, c.oid, attnum) || atttypid || '#' || attnum, ' ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped))
      """;

  /** Says that a table has changed, and must be read again under a new snapshot. */
  public static final class Changed extends Fault {
    public Changed(TableName name) {
      super(
          Code.TABLE_CHANGED,
          "Source table " + name + " was rewritten, emptied or altered while it was being read.",
          "Try again when it is left alone.");
    }
  }

  /** Returns the table itself, or else its leaf partitions. */
  static List<LeafTable> of(Connection source, SourceTable table) throws SQLException {
    String oids = table.partitioned() ? "SELECT relid FROM pg_partition_tree(?::oid)" : "?::oid";
    return Sql.query(
        source,
        """
        SELECT c.oid, nspname, relname, coalesce(pg_relation_size(c.oid), 0) / current_setting('block_size')::int AS pages, %s AS shape
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'r' AND c.oid IN (%s)
        """
            .formatted(SHAPE, oids),
        row ->
            new LeafTable(
                Sql.oid(row, "oid"),
                new TableName(row.getString("nspname"), row.getString("relname")),
                row.getLong("pages"),
                row.getString("shape")),
        Sql.oidParameter(table.oid()));
  }

  /** Locks the table against DDL until the transaction ends, and fails if it has changed. */
  public void lock(Connection source) throws SQLException {
    // Unlike LOCK TABLE, this takes no more than the right to read a column.
    String lock = SearchPath.priming(source, name);
    String hasShape = "SELECT " + SHAPE + " = ? FROM pg_class c WHERE c.oid = ?::oid";
    if (!Sql.succeeds(source, lock, SqlFaults.UNDEFINED_TABLE)
        || !Sql.holds(source, hasShape, shape, Sql.oidParameter(oid))) {
      throw new Changed(name);
    }
  }
}
