package io.pgtrail.target;

import io.pgtrail.model.Lsn;
import io.pgtrail.trail.TrailPosition;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * How far a target has got.
 *
 * @param position between two transactions of the trail with this incarnation
 * @param lsn all that the source committed before this has been applied
 * @param startId the last order to reposition that was obeyed
 */
public record Checkpoint(
    UUID incarnation, TrailPosition position, Lsn lsn, @Nullable UUID startId) {}
