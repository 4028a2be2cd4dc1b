package io.pgtrail.target.postgres.batch;

import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.trail.TrailRecord;
import java.util.List;

/** Consecutive changes of one table that share a plan. */
public record TableChanges(TablePlan plan, List<TrailRecord> changes) {}
