package io.pgtrail.extract;

import io.pgtrail.model.Code;
import io.pgtrail.model.Notices;
import io.pgtrail.postgres.Slot;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Warns as a slot keeps more and more WAL: at a threshold, and again each time that doubles. */
public final class WalRetention {
  private final long thresholdBytes;
  private long warnedAtBytes;

  WalRetention(long thresholdBytes) {
    this.thresholdBytes = thresholdBytes;
  }

  /** Returns a warning about the WAL that the slot retains, or null if that is little. */
  public static @Nullable String warning(Slot slot, long thresholdBytes) {
    long spare = slot.spareBytes();
    if (slot.retainedBytes() < thresholdBytes && slot.retainedBytes() <= spare) {
      return null;
    }
    String limit =
        spare == Long.MAX_VALUE
            ? ""
            : ", and is lost after " + (spare >> 20) + " MB more (max_slot_wal_keep_size)";
    return "Slot %s retains %s MB of WAL on the source%s. The cause is a stopped or lagging Extract, or a long transaction there; SEND EXTRACT ... SHOWTRANS lists those."
        .formatted(slot.name(), slot.retainedBytes() >> 20, limit);
  }

  /** Logs the warning when it is due, and returns the warnings that INFO is to show. */
  List<String> check(Slot slot, Notices notices) {
    String warning = warning(slot, thresholdBytes);
    if (warning == null) {
      warnedAtBytes = 0;
      return List.of();
    }
    if (slot.retainedBytes() >= 2 * warnedAtBytes) {
      warnedAtBytes = slot.retainedBytes();
      notices.tell(Code.WAL_RETAINED, warning);
    }
    return List.of(warning);
  }
}
