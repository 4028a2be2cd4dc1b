package io.pgtrail.config.syntax;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;

/** A line of a file, as the operator would name it. */
public record Location(String file, int line) {
  @Override
  public String toString() {
    return file + ", line " + line;
  }

  /** Returns an error that names this line. */
  public Fault error(String problem, String remedy) {
    return new Fault(Code.BAD_PARAMETER, this + ": " + problem, remedy);
  }
}
