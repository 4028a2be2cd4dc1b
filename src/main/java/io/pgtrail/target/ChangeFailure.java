package io.pgtrail.target;

import io.pgtrail.config.ErrorRules;
import io.pgtrail.model.Fault;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.trail.TrailRecord;
import java.nio.file.Path;

/** A change that the target cannot take. Whoever reads the trail adds where it stands there. */
public final class ChangeFailure extends Fault {
  private final TrailRecord record;
  private final String state;
  private final ErrorRules.Response response;

  /** Creates a failure with SQLSTATE 55000, which REPERROR's DEFAULT does not cover. */
  public ChangeFailure(TrailRecord record, Fault fault) {
    this(record, fault, SqlFaults.WRONG_STATE);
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

  /** Returns the SQLSTATE, by which REPERROR chooses a response. */
  public String state() {
    return state;
  }

  /** Returns REPERROR's response for the whole transaction. */
  public ErrorRules.Response response() {
    return response;
  }

  public String passedOver(ErrorRules.Action action, Path discards) {
    String where = action.name().endsWith("DISCARD") ? ": see " + discards : "";
    return "%s REPERROR says %s%s.".formatted(problem(), action, where);
  }

  public ChangeFailure with(ErrorRules.Response newResponse) {
    return new ChangeFailure(record, this, state, newResponse);
  }
}
