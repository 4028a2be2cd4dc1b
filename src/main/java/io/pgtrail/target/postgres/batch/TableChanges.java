package io.pgtrail.target.postgres.batch;

import io.pgtrail.model.TableName;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.TablePlan;
import java.util.List;

/** Consecutive changes of one table that share a plan. */
public record TableChanges(TablePlan plan, List<MappedChange> changes) {
  TableName table() {
    return plan.target().name();
  }
}
