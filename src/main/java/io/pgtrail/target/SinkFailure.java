package io.pgtrail.target;

import io.pgtrail.model.Fault;
import io.pgtrail.model.Outage;

/**
 * A failure of a target for which no change is at fault, so that rolling back to find one is of no
 * use.
 */
public final class SinkFailure extends Fault {
  private SinkFailure(Fault fault) {
    super(fault.code(), fault.problem(), fault.remedy(), fault.getCause());
  }

  /** An outage stays one. */
  public static Fault from(Fault fault) {
    return fault instanceof Outage ? fault : new SinkFailure(fault);
  }
}
