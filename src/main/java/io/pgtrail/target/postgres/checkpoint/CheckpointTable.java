package io.pgtrail.target.postgres.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.trail.TrailPosition;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Our two tables on a target: the checkpoints, and beside them the state of each mapped table.
 * Every row has the version of its format.
 */
public record CheckpointTable(TableName name) {
  public static final int VERSION = 1;

  private static final String STATES_SUFFIX = "_tables";
  private static final int MAX_NAME_BYTES = 63 - STATES_SUFFIX.length();
  private static final List<String> PRIVILEGES = List.of("SELECT", "INSERT", "UPDATE", "DELETE");

  private static final String CREATE =
      """
      CREATE TABLE %s (
        source text, group_name text, lane integer, format_version integer NOT NULL,
        incarnation uuid NOT NULL, seqno integer NOT NULL, rba bigint NOT NULL, end_lsn pg_lsn NOT NULL,
        start_id uuid, control_version bigint NOT NULL DEFAULT 0, hold_lsn pg_lsn, hold_until timestamptz, applied bigint[], updated timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (source, group_name, lane));
      CREATE TABLE %s (
        source text, group_name text, source_oid oid, target_schema text, target_table text,
        format_version integer NOT NULL, source_schema text NOT NULL, source_table text NOT NULL, state text NOT NULL,
        lsn pg_lsn NOT NULL DEFAULT '0/0', has_rows boolean NOT NULL, unfinished text NOT NULL DEFAULT '', scope text NOT NULL DEFAULT '',
        reloads boolean NOT NULL DEFAULT false, copying boolean NOT NULL DEFAULT false,
        PRIMARY KEY (source, group_name, source_oid, target_schema, target_table))
      """;

  public record Entry(
      String source, String group, TrailPosition position, Lsn lsn, Instant updated) {}

  public CheckpointTable {
    if (name.name().getBytes(UTF_8).length > MAX_NAME_BYTES) {
      throw new Fault(
          Code.CHECKPOINT_TABLE,
          "The name " + name + " is too long for a checkpoint table.",
          "Use up to " + MAX_NAME_BYTES + " bytes.");
    }
  }

  TableName states() {
    return new TableName(name.schema(), name.name() + STATES_SUFFIX);
  }

  /** Creates the tables, and their schema if need be; false if they are there already. */
  public boolean create(Connection connection, Endpoint endpoint) throws SQLException {
    if (new Catalog(connection).table(name).isPresent()) {
      require(connection, endpoint);
      return false;
    }
    boolean hasSchema =
        Sql.holds(connection, "SELECT true FROM pg_namespace WHERE nspname = ?", name.schema());
    String schema = hasSchema ? "" : "CREATE SCHEMA " + Identifiers.quote(name.schema()) + ";";
    if (!Sql.succeeds(
        connection, schema + CREATE.formatted(name.sql(), states().sql()), SqlFaults.NO_RIGHT)) {
      String shown = Identifiers.display(name.schema());
      throw SqlFaults.rightMissing(
          "Role " + endpoint.role() + " may not create " + name + ".",
          endpoint,
          (hasSchema ? "" : "CREATE SCHEMA " + shown + "; ")
              + "GRANT USAGE, CREATE ON SCHEMA %s TO %s;".formatted(shown, endpoint.role()));
    }
    return true;
  }

  /** Fails unless the tables exist, are ours, and this role can use them. */
  public void require(Connection connection, Endpoint endpoint) throws SQLException {
    Catalog catalog = new Catalog(connection);
    Set<String> grants = new LinkedHashSet<>();
    for (TableName table : List.of(name, states())) {
      TableDescription found = catalog.table(table).orElse(null);
      if (found == null) {
        throw new Fault(
            Code.CHECKPOINT_TABLE,
            "The checkpoint table " + table + " does not exist in " + endpoint + ".",
            "DBLOGIN to the target, and run ADD CHECKPOINTTABLE " + name + ".");
      }
      if (!found.columns().containsKey("format_version")
          || !found.columns().containsKey("group_name")) {
        throw new Fault(
            Code.CHECKPOINT_TABLE,
            "Table " + table + " in " + endpoint + " is not a checkpoint table of pgtrail.",
            "Choose another name.");
      }
      grants.addAll(catalog.missingGrants(table, PRIVILEGES, List.of()));
    }
    if (!grants.isEmpty()) {
      throw SqlFaults.rightMissing(
          "Role " + endpoint.role() + " may not use the checkpoint table " + name + ".",
          endpoint,
          String.join(" ", grants));
    }
  }

  /** Refuses while a group still has its checkpoint there, unless forced. */
  public void drop(Connection connection, Endpoint endpoint, boolean force) throws SQLException {
    require(connection, endpoint);
    List<Entry> entries = entries(connection);
    if (!entries.isEmpty() && !force) {
      throw new Fault(
          Code.CHECKPOINT_TABLE,
          name + " holds the checkpoint of REPLICAT " + entries.get(0).group() + ".",
          "DELETE the Replicat first. If it is gone already, add ! to this command.");
    }
    Sql.execute(connection, "DROP TABLE " + name.sql() + ", " + states().sql());
  }

  public List<Entry> entries(Connection connection) throws SQLException {
    return Sql.query(
        connection,
        "SELECT * FROM " + name.sql() + " WHERE lane = 0 ORDER BY group_name, source",
        row ->
            new Entry(
                row.getString("source"),
                row.getString("group_name"),
                new TrailPosition(row.getInt("seqno"), row.getLong("rba")),
                Lsn.parse(row.getString("end_lsn")),
                row.getObject("updated", OffsetDateTime.class).toInstant()));
  }

  public boolean knows(Connection connection, SourceId source, GroupName group)
      throws SQLException {
    String sql =
        "SELECT true FROM (SELECT source, group_name FROM %s UNION SELECT source, group_name FROM %s) known WHERE source = ? AND group_name = ?"
            .formatted(name.sql(), states().sql());
    return Sql.holds(connection, sql, source.toString(), group.value());
  }

  /** Removes what the target knows of a group. A group of that name for another source stays. */
  public void forget(Connection connection, SourceId source, GroupName group) throws SQLException {
    Sql.inTransaction(
        connection,
        () -> {
          for (TableName table : List.of(name, states())) {
            String sql = "DELETE FROM " + table.sql() + " WHERE source = ? AND group_name = ?";
            Sql.update(connection, sql, source.toString(), group.value());
          }
          return true;
        });
  }

  /** Inserts and deletes a row, so that FILTERTABLE keeps this transaction from looping back. */
  public void markForFilterTable(Connection connection) throws SQLException {
    Sql.execute(
        connection,
        """
      INSERT INTO %1$s (source, group_name, lane, format_version, incarnation, seqno, rba, end_lsn)
      VALUES ('', '', pg_backend_pid(), %2$d, gen_random_uuid(), 0, 0, '0/0');
      DELETE FROM %1$s WHERE source = '' AND lane = pg_backend_pid()
      """
            .formatted(name.sql(), VERSION));
  }
}
