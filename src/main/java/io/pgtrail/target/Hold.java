package io.pgtrail.target;

import io.pgtrail.model.Lsn;
import org.jspecify.annotations.Nullable;

/**
 * Nothing that committed at or after {@code from} may be applied for now.
 *
 * @param reason completes "Waiting for"
 */
public record Hold(Lsn from, String reason) {
  public Hold orEarlier(@Nullable Hold other) {
    return other != null && other.from.isBefore(from) ? other : this;
  }
}
