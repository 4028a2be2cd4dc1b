package io.pgtrail.config;

import io.pgtrail.config.syntax.Words;
import java.util.List;
import java.util.ServiceLoader;

/**
 * A kind of target besides a database, with the parameter that chooses it. The kinds are listed in
 * META-INF/services, under the name of this interface.
 */
public interface TargetType {
  /** What a kind's parameter has said. */
  interface Parameters {
    /** For people. */
    String describe();

    default boolean takes(EventFormat format) {
      return true;
    }

    /** Whether it writes to the output of the Replicat's own process, as no other process can. */
    default boolean needsForeground() {
      return false;
    }
  }

  /** The parameter's line in the manual, which begins with its name. */
  String syntax();

  String description();

  /** Reads the words after the parameter's name. */
  Parameters parse(Words words);

  static List<TargetType> all() {
    return ServiceLoader.load(TargetType.class).stream().map(ServiceLoader.Provider::get).toList();
  }
}
