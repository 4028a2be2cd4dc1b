package io.pgtrail.admin.pipeline;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import org.jspecify.annotations.Nullable;

/** What the operator asks for. The addresses may be left out once the pipeline exists. */
public record PipelineRequest(
    @Nullable String source,
    @Nullable String target,
    PipelineChoice choice,
    Consent consent,
    Recovery recovery,
    Mode mode) {

  /**
   * What the operator agrees to.
   *
   * @param addsIdentity REPLICA IDENTITY FULL for tables without a key, later ones too
   * @param replaces replacing the rows that the target's tables have
   */
  public record Consent(boolean addsIdentity, boolean replaces) {
    public static final Consent NONE = new Consent(false, false);
  }

  /**
   * Whether the pipeline of a lost home is adopted, and whether the slot is to keep all that the
   * target lacks.
   */
  public record Recovery(boolean adopts, boolean confirmsApplied) {
    public static final Recovery NONE = new Recovery(false, false);
  }

  /** Who asks, and so who keeps the pipeline running. */
  public enum Mode {
    FOREGROUND,
    DETACHED,
    CONSOLE;

    boolean isManaged() {
      return this != FOREGROUND;
    }

    /** Picks the remedy that names what this user can see: options, or the console's fields. */
    String remedy(String inShell, String inConsole) {
      return this == CONSOLE ? inConsole : inShell;
    }
  }

  /** For the console's work on a pipeline that exists. */
  public static PipelineRequest ofConsole(PipelineChoice choice, Consent consent) {
    return new PipelineRequest(null, null, choice, consent, Recovery.NONE, Mode.CONSOLE);
  }

  PipelineRequest with(PipelineChoice other) {
    return new PipelineRequest(source, target, other, consent, recovery, mode);
  }

  @Nullable String address(NamedPipeline.Side side) {
    return side == NamedPipeline.Side.SOURCE ? source : target;
  }

  Fault refusalOfRows(String problem) {
    return new Fault(
        Code.TARGET_NOT_EMPTY,
        problem,
        mode.remedy(
            "Add --replace to replace those rows, or choose other tables with --tables.",
            "Agree to replacing those rows, or choose other tables."));
  }

  /** The addresses may hold passwords. */
  @Override
  public String toString() {
    return choice.heading();
  }
}
