package io.pgtrail.model;

import java.util.HashSet;
import java.util.Set;

/** Takes what an operation has to say on its way. The code decides how severe it is. */
@FunctionalInterface
public interface Notices {
  void tell(Code code, String text);

  /** Returns notices for one thread that drop each text which they have told before. */
  default Notices once() {
    Set<String> told = new HashSet<>();
    return (code, text) -> {
      if (told.add(text)) {
        tell(code, text);
      }
    };
  }
}
