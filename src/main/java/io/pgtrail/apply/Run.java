package io.pgtrail.apply;

import io.pgtrail.trail.TrailRecord;
import java.util.List;

/** Consecutive changes of one table that share a plan. */
record Run(TablePlan plan, List<TrailRecord> changes) {}
