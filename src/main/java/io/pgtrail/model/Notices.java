package io.pgtrail.model;

/** Takes what an operation has to say on its way. The code decides how severe it is. */
@FunctionalInterface
public interface Notices {
  void tell(Code code, String text);
}
