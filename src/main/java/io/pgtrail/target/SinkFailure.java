package io.pgtrail.target;

import io.pgtrail.model.Fault;
import io.pgtrail.model.Outage;

/** No single change causes this failure, so {@code Delivery} does not search for one. */
public final class SinkFailure extends Fault {
  private SinkFailure(Fault fault) {
    super(fault.code(), fault.problem(), fault.remedy(), fault.getCause());
  }

  /** Leaves an outage unwrapped, so that it is still retried. */
  public static Fault from(Fault fault) {
    return fault instanceof Outage ? fault : new SinkFailure(fault);
  }
}
