package io.pgtrail.process;

import io.pgtrail.fault.Code;
import io.pgtrail.fault.Notices;
import io.pgtrail.home.Group;
import io.pgtrail.home.Home;
import io.pgtrail.params.CommonParameters;
import java.util.List;

/** All that a stage gets from the process that runs it. */
public record GroupRun(
    Home home, Group group, Notices notices, Progress progress, StopSignal stop) {
  /** Puts the parameters in the report. */
  public void report(CommonParameters parameters) {
    List<String> listing = parameters.transcript().listing();
    notices.tell(
        Code.PARAMETERS_READ,
        "Parameters from " + parameters.start().file() + ":\n" + String.join("\n", listing));
    parameters.transcript().notes().forEach(note -> notices.tell(Code.PARAMETER_UNNEEDED, note));
  }
}
