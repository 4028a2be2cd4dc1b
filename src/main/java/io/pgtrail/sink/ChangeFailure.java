package io.pgtrail.sink;

import io.pgtrail.fault.Fault;
import io.pgtrail.trail.TrailRecord;

/** A change that the target cannot take. Whoever reads the trail adds where it stands there. */
public final class ChangeFailure extends Fault {
  private final TrailRecord record;

  public ChangeFailure(TrailRecord record, Fault fault) {
    super(fault.code(), fault.problem(), fault.remedy(), fault.getCause());
    this.record = record;
  }

  public TrailRecord record() {
    return record;
  }
}
