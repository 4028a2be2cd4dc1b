package io.pgtrail.target.postgres;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Outage;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.postgres.batch.BoundStatement;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.trail.TrailRecord;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Tracks the tables that the open batch has written to, and checks them before it commits. */
final class WrittenTables {
  private final ApplySession session;
  private final StateTable records;
  private final Set<TablePlan> written = new HashSet<>();
  private @Nullable TablePlan latest;

  WrittenTables(ApplySession session, StateTable records) {
    this.session = session;
    this.records = records;
  }

  void add(TablePlan plan) {
    if (!plan.equals(latest)) {
      written.add(plan);
      latest = plan;
    }
  }

  /** Checks deferred constraints now, so that COMMIT itself cannot fail on them. */
  void checkDeferred(TrailRecord commit) throws SQLException {
    TablePlan suspect =
        written.stream()
            .filter(plan -> !session.isReplica() || plan.target().reactsToReplica())
            .findFirst()
            .orElse(null);
    if (suspect == null) {
      return;
    }
    try {
      Sql.execute(session.connection(), "SET CONSTRAINTS ALL IMMEDIATE");
    } catch (SQLException e) {
      if (SqlFaults.isTransient(e)) {
        throw e;
      }
      String state = SqlFaults.state(e);
      Fault fault =
          new Fault(
              Code.ROW_REFUSED,
              "The target refused a transaction at its commit: %s (SQLSTATE %s)."
                  .formatted(SqlFaults.message(e), state),
              "Mend what the server names, and start the Replicat again. START with SKIPTRANSACTION passes this transaction over.",
              e);
      // No single change is at fault, so only the rules for whole transactions apply.
      throw new ChangeFailure(commit, fault, state).with(suspect.rule().errors().responseTo(state));
    }
  }

  /**
   * Has the batch retried if a table was altered after it was planned, and records which unlogged
   * tables have rows. The rows must be written first, so that their locks keep ALTER TABLE out.
   */
  void requireUnaltered() throws SQLException {
    if (!written.isEmpty() && !Catalog.areUnaltered(session.connection(), tables())) {
      throw new Outage(
          Code.WAITING,
          "A target table has been altered, so the last changes are taken back and planned anew.",
          "The Replicat goes on by itself.");
    }
    foundUnaltered();
  }

  /**
   * Returns the query of {@link #requireUnaltered}, for a caller that runs it and then calls {@link
   * #foundUnaltered}.
   */
  BoundStatement areUnaltered() {
    return BoundStatement.withTexts(Catalog.ARE_UNALTERED, Catalog.signaturesOf(tables()));
  }

  /** A table that has two different descriptions counts twice, and so is found altered. */
  private Collection<TableDescription> tables() {
    Map<List<Long>, TableDescription> tables = new HashMap<>();
    for (TablePlan plan : written) {
      TableDescription table = plan.target();
      tables.put(List.of((long) table.oid(), table.signature()), table);
    }
    return tables.values();
  }

  void foundUnaltered() throws SQLException {
    for (TablePlan plan : written) {
      TableDescription table = plan.target();
      boolean hasUnloggedRows = table.unlogged() && session.hasRows(table);
      if (hasUnloggedRows != records.states().get(table.name()).hadUnloggedRows()) {
        records.update(table.name(), record -> record.withUnloggedRows(hasUnloggedRows));
      }
    }
    clear();
  }

  void clear() {
    written.clear();
    latest = null;
  }
}
