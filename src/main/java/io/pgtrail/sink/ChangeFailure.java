package io.pgtrail.sink;

import io.pgtrail.fault.Fault;
import io.pgtrail.params.ErrorRules;
import io.pgtrail.trail.TrailRecord;

/** A change that the target cannot take. Whoever reads the trail adds where it stands there. */
public final class ChangeFailure extends Fault {
  private final TrailRecord record;
  private final String state;
  private final ErrorRules.Response response;

  /** One that no REPERROR can pass over. */
  public ChangeFailure(TrailRecord record, Fault fault) {
    this(record, fault, "55000");
  }

  public ChangeFailure(TrailRecord record, Fault fault, String state) {
    this(record, fault, state, ErrorRules.Response.ABEND);
  }

  private ChangeFailure(
      TrailRecord record, Fault fault, String state, ErrorRules.Response response) {
    super(fault.code(), fault.problem(), fault.remedy(), fault.getCause());
    this.record = record;
    this.state = state;
    this.response = response;
  }

  public TrailRecord record() {
    return record;
  }

  /** Its SQLSTATE. */
  public String state() {
    return state;
  }

  /** What is to be done with its whole transaction. */
  public ErrorRules.Response response() {
    return response;
  }

  public ChangeFailure with(ErrorRules.Response newResponse) {
    return new ChangeFailure(record, this, state, newResponse);
  }
}
