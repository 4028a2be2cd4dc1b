package io.pgtrail.target.postgres;

import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.Catalog;
import io.pgtrail.target.ChangeFailure;
import java.sql.SQLException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** A change lacked a privilege. The aborted transaction must end before a query finds which. */
public final class RightNeeded extends RuntimeException {
  private final ChangeFailure failure;
  private final List<TableName> tables;
  private final List<String> privileges;
  private final List<String> suppliedColumns;

  public RightNeeded(
      ChangeFailure failure,
      List<TableName> tables,
      List<String> privileges,
      List<String> suppliedColumns) {
    super(failure);
    this.failure = failure;
    this.tables = tables;
    this.privileges = privileges;
    this.suppliedColumns = suppliedColumns;
  }

  /** Rolls the batch back, and returns the failure with the statements that mend it. */
  ChangeFailure explain(ApplySession session) throws SQLException {
    session.connection().rollback();
    Catalog catalog = new Catalog(session.connection());
    Set<String> grants = new LinkedHashSet<>();
    for (TableName table : tables) {
      grants.addAll(catalog.missingGrants(table, privileges, suppliedColumns));
    }
    return grants.isEmpty()
        ? failure
        : new ChangeFailure(
            failure.record(),
            SqlFaults.rightMissing(
                failure.problem(), session.endpoint(), String.join(" ", grants)));
  }
}
