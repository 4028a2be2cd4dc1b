package io.pgtrail.replicat;

import io.pgtrail.model.Lsn;
import java.util.Set;

/**
 * What a task has to apply in the place of a Replicat that does not: all that committed before
 * {@code until}.
 *
 * @param expendable the OIDs of the source tables that a load replaces, or that are dropped by
 *     then. Their changes are passed over if they fail, as are those of a table that the target
 *     lacks
 */
public record Errand(Lsn until, Set<Integer> expendable) {}
