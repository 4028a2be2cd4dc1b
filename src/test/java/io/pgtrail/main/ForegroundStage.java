package io.pgtrail.main;

import io.pgtrail.runtime.GroupProcess;
import io.pgtrail.runtime.GroupRun;
import java.io.IOException;

/**
 * What {@code pgtrail extract NAME} and {@code pgtrail replicat NAME} run, for tests in other
 * packages.
 */
public final class ForegroundStage implements GroupProcess.Stage {
  @Override
  public void run(GroupRun run) throws IOException {
    Stages.run(run, false);
  }
}
