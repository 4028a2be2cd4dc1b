package io.pgtrail.fault;

import static java.util.stream.Collectors.joining;

import java.util.Collection;

/** Names in a message, which must stay short however many there are. */
public final class Listing {
  private static final int MOST_SHOWN = 10;

  private Listing() {}

  public static String of(Collection<?> items) {
    return items.stream().limit(MOST_SHOWN).map(String::valueOf).collect(joining(", "))
        + (items.size() > MOST_SHOWN ? " and " + (items.size() - MOST_SHOWN) + " more" : "");
  }
}
