package io.pgtrail.admin.setup;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.mapping.RuleIndex;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.BriefLocks;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;

/** TRANDATA, which on PostgreSQL is a table's replica identity. */
public record TrandataAdmin(Admin admin) {
  /**
   * A table's identity before and after a command; {@code usable} if updates and deletes can be
   * captured.
   */
  public record Identity(
      TableName table, ReplicaIdentity before, ReplicaIdentity after, boolean usable) {}

  public List<Identity> info(TablePattern pattern) throws IOException {
    return Admin.on(
        admin.requireLogin(),
        "read the replica identities",
        connection ->
            matching(connection, pattern).stream()
                .map(
                    table ->
                        new Identity(
                            table.name(), table.identity(), table.identity(), table.hasIdentity()))
                .toList());
  }

  /** All tables of the DBLOGIN's database, as they are typed. */
  public List<String> tableNames() throws IOException {
    return Admin.on(
        admin.requireLogin().impatient(),
        "list the tables",
        connection ->
            SourceTable.all(connection).stream().map(table -> table.name().toString()).toList());
  }

  public void add(TableName table) throws IOException {
    add(Words.whole(table.sql(), Words::tablePattern), false, identity -> {});
  }

  /** Gives each table an identity, and never a weaker one than it has. */
  public void add(TablePattern pattern, boolean allColumns, Consumer<Identity> done)
      throws IOException {
    change(pattern, done, table -> allColumns ? ReplicaIdentity.FULL : leastUsable(table));
  }

  private static ReplicaIdentity leastUsable(SourceTable table) {
    if (table.hasIdentity()) {
      return table.identity();
    }
    return table.hasPrimaryKey() ? ReplicaIdentity.DEFAULT : ReplicaIdentity.FULL;
  }

  /** Goes back to PostgreSQL's default. */
  public void delete(TablePattern pattern, Consumer<Identity> done) throws IOException {
    change(pattern, done, table -> ReplicaIdentity.DEFAULT);
  }

  /** Table by table; one that fails does not keep the others from their turn. */
  private void change(
      TablePattern pattern, Consumer<Identity> done, Function<SourceTable, ReplicaIdentity> wanted)
      throws IOException {
    Endpoint endpoint = admin.requireLogin();
    Findings findings = new Findings();
    Admin.on(
        endpoint,
        "set the replica identity",
        connection -> {
          for (SourceTable table : matching(connection, pattern)) {
            findings.attempt(
                () -> done.accept(set(connection, endpoint, table, wanted.apply(table))));
          }
          return true;
        });
    findings.errors().stream().skip(1).forEach(fault -> admin.tell(fault.code(), fault.text()));
    findings.requireNoError();
  }

  private static Identity set(
      Connection connection, Endpoint endpoint, SourceTable table, ReplicaIdentity identity)
      throws SQLException {
    if (identity != table.identity()) {
      alter(connection, endpoint, table, identity);
    }
    return new Identity(table.name(), table.identity(), identity, table.hasIdentity(identity));
  }

  private static void alter(
      Connection connection, Endpoint endpoint, SourceTable table, ReplicaIdentity identity)
      throws SQLException {
    try {
      BriefLocks.run(
          connection,
          table.name(),
          () -> {
            Sql.execute(
                connection,
                "ALTER TABLE ONLY " + table.name().sql() + " REPLICA IDENTITY " + identity);
            String refusal = table.whyWritesWouldFail(connection);
            if (refusal != null) {
              throw new Fault(
                  Code.NO_REPLICA_IDENTITY,
                  "%s is published, and under REPLICA IDENTITY %s the application's writes would fail: %s. It is unchanged."
                      .formatted(table.name(), identity, refusal),
                  "Take the table out of the publication first, or give it a primary key.");
            }
            return true;
          });
    } catch (SQLException e) {
      if (SqlFaults.is(e, SqlFaults.NO_RIGHT)) {
        throw table.notOwned(endpoint, "change its replica identity");
      }
      throw e;
    }
  }

  /**
   * A partitioned table stands for its partitions too, each of which has an identity of its own.
   */
  private List<SourceTable> matching(Connection connection, TablePattern pattern)
      throws SQLException, IOException {
    String database = admin.requireLogin().database();
    RuleIndex<TablePattern> index =
        new RuleIndex<>(
            List.of(pattern), Function.identity(), database, admin.home().globals().schema());
    List<SourceTable> all = SourceTable.all(connection);
    List<SourceTable> tables =
        all.stream().filter(table -> !index.matching(table.lineage()).isEmpty()).toList();
    if (tables.isEmpty() && pattern.exactName() != null) {
      throw new Fault(
          Code.TABLE_UNKNOWN,
          "Database " + database + " has no table " + pattern + ".",
          Spelling.suggestion(
                  pattern.toString(), all.stream().map(table -> table.name().toString()).toList())
              + "A name with capitals needs double quotes.");
    }
    if (tables.isEmpty()) {
      admin.tell(
          Code.TABLE_NOT_CAPTURED,
          "No table of database " + database + " matches " + pattern + ".");
    }
    return tables;
  }
}
