package io.pgtrail.mapping;

import io.pgtrail.config.Toggles;
import io.pgtrail.model.Code;
import io.pgtrail.model.Notices;
import io.pgtrail.model.TableName;

/** Decides whether the parameters let a TRUNCATE through. */
public final class Truncates {
  private Truncates() {}

  /** A TRUNCATE that is skipped is reported, unless IGNORETRUNCATES has asked for that. */
  public static boolean isWanted(Toggles toggles, TableName table, Notices notices) {
    if (toggles.has(Toggles.Toggle.IGNORETRUNCATES)) {
      return false;
    }
    if (toggles.keepsDeletedRows() && !toggles.has(Toggles.Toggle.GETTRUNCATES)) {
      notices.tell(
          Code.TRUNCATE_PASSED_OVER,
          "TRUNCATE of %s was passed over, since its target keeps deleted rows. GETTRUNCATES would replicate it."
              .formatted(table));
      return false;
    }
    return true;
  }
}
