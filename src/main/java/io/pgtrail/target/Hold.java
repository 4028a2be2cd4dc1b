package io.pgtrail.target;

import io.pgtrail.model.Lsn;

/**
 * Nothing that committed at or after {@code from} may be applied for now.
 *
 * @param reason completes "Waiting for"
 */
public record Hold(Lsn from, String reason) {}
