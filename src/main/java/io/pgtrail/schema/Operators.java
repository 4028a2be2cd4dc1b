package io.pgtrail.schema;

import io.pgtrail.schema.DbObject.Kind;
import java.util.regex.Pattern;

/** What ALTER OPERATOR can set depends on the server's version. */
public final class Operators {
  private static final int FIRST_VERSION_TO_SET_ALL = 17;

  /** The options after RESTRICT and JOIN. Names may have the same words, but only in quotes. */
  private static final Pattern LATER_OPTIONS =
      Pattern.compile("(?s)^((?:\"[^\"]*+\"|[^\"])*?), (?:COMMUTATOR|NEGATOR|HASHES|MERGES).*");

  private Operators() {}

  /**
   * Returns the object without the options that the server cannot alter. They only help the
   * planner, so no row depends on them.
   */
  public static DbObject forServer(DbObject object, int serverVersion) {
    return serverVersion >= FIRST_VERSION_TO_SET_ALL || !object.is(Kind.OPERATOR)
        ? object
        : object.withMembers(object.members().stream().map(Operators::estimatorsOnly).toList());
  }

  private static DbObject.Member estimatorsOnly(DbObject.Member options) {
    String statement = options.require(Fact.DEFINITION);
    return options.with(Fact.DEFINITION, LATER_OPTIONS.matcher(statement).replaceFirst("$1)"));
  }
}
