package io.pgtrail.replicat;

import io.pgtrail.model.Lsn;
import java.util.Set;

/**
 * Asks a load to apply all commits before {@code until} in place of a stopped Replicat.
 *
 * @param expendable the OIDs of the source tables that the load replaces, or that are dropped
 *     before its snapshot. A failing change to one of them is skipped, and stops nothing
 */
public record ApplyRequest(Lsn until, Set<Integer> expendable) {}
