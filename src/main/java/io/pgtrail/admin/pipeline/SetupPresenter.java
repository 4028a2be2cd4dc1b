package io.pgtrail.admin.pipeline;

import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.load.Load;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import java.util.List;

/**
 * What the terminal or the console contributes to a {@link PipelineSetup}: its output, wording and
 * questions.
 */
public interface SetupPresenter {
  /** Receives the plan before anything has changed. */
  default void planned(PipelineSetup.Plan plan) {}

  /** Returns the fault that ends a set-up whose plan has errors. */
  Fault checkFailed(PipelineSetup.Plan plan, Findings.Finding firstError);

  /** Throws unless the user agrees to REPLICA IDENTITY FULL for the plan's tables without a key. */
  void requireConsentToFullIdentity(PipelineSetup.Plan plan);

  /** Begins to show the load's progress, and returns the action that stops showing it. */
  default Runnable watch(TaskProgress progress) {
    return () -> {};
  }

  /** Receives the tables that were loaded, which may be none. */
  default void loaded(List<Load.Loaded> tables) {}
}
