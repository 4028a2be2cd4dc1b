package io.pgtrail.migrate;

import io.pgtrail.schema.DbObject;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Something in which a target is not as its source, and the statements that close the gap, which
 * may be none.
 *
 * @param missing the object, if the target lacks it altogether
 */
public record SchemaDifference(
    Topic topic, String problem, List<String> statements, @Nullable DbObject missing) {
  /** The topics stand in the order in which their statements can be run. */
  public enum Topic {
    ROLES,
    STRUCTURE,
    /** The target shows or allows more than the source. */
    PROTECTION,
    PRIVILEGES,
    SETTINGS,
    /**
     * Its statements may hold a secret, such as a key that an application keeps in a setting of its
     * own.
     */
    OWN_SETTINGS
  }

  public SchemaDifference(Topic topic, String problem, List<String> statements) {
    this(topic, problem, statements, null);
  }
}
