package io.pgtrail.config;

import io.pgtrail.config.syntax.Words;
import java.util.List;
import java.util.ServiceLoader;

/**
 * A kind of target besides a database, with the parameter that chooses it. The kinds are listed in
 * META-INF/services, under the name of this interface.
 */
public interface TargetType {
  /** The parsed arguments of the parameter that chooses the target. */
  interface Parameters {
    /** Names the target in messages. */
    String describe();

    default boolean takes(EventFormat format) {
      return true;
    }

    /** Whether the target is the Replicat's standard output, which a background process lacks. */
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
