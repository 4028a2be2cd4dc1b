package io.pgtrail.model;

import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Collects what a check finds, so that one run lists it all. */
public final class Findings {
  /** An error keeps the group from working; a warning is something that it will not do. */
  public record Finding(Code.Severity severity, String code, String problem, String remedy) {}

  /** One part of a check, which may end in a {@link Fault}. */
  @FunctionalInterface
  public interface Step<E extends Exception> {
    void run() throws E, IOException;
  }

  private final Set<Finding> found = new LinkedHashSet<>();
  private final List<Fault> errors = new ArrayList<>();

  public void error(Fault fault) {
    errors.add(fault);
    found.add(new Finding(Code.Severity.ERROR, fault.code().id(), fault.problem(), fault.remedy()));
  }

  public void warning(Code code, String problem, String remedy) {
    found.add(new Finding(Code.Severity.WARNING, code.id(), problem, remedy));
  }

  public void warning(Fault fault) {
    warning(fault.code(), fault.problem(), fault.remedy());
  }

  public void note(Code code, String text) {
    found.add(new Finding(Code.Severity.INFO, code.id(), text, ""));
  }

  /** Returns whether the step passed. */
  public <E extends Exception> boolean attempt(Step<E> step) throws E, IOException {
    try {
      step.run();
      return true;
    } catch (Fault fault) {
      error(fault);
      return false;
    }
  }

  /** Throws the first error. */
  public void requireNoError() {
    if (!errors.isEmpty()) {
      throw errors.get(0);
    }
  }

  public List<Fault> errors() {
    return List.copyOf(errors);
  }

  public List<Finding> all() {
    return List.copyOf(found);
  }

  public long count(Code.Severity severity) {
    return found.stream().filter(finding -> finding.severity() == severity).count();
  }
}
