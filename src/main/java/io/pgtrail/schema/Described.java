package io.pgtrail.schema;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An object, or a member of one, that has {@link Fact}s. */
public interface Described {
  /** The facts as stored. Keys stay strings, so that those of a later version are passed on. */
  Map<String, String> facts();

  default @Nullable String fact(Fact fact) {
    return facts().get(fact.key());
  }

  default String require(Fact fact) {
    return requireNonNull(fact(fact));
  }

  default boolean is(Fact fact) {
    return facts().containsKey(fact.key());
  }

  default boolean differs(Described other, Fact fact) {
    return !Objects.equals(fact(fact), other.fact(fact));
  }
}
