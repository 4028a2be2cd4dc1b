package io.pgtrail.model;

import static java.util.stream.Collectors.joining;

import java.util.Collection;

/** Names in a message, which must stay short however many there are. */
public final class Listing {
  private static final int MAX_SHOWN = 10;

  private Listing() {}

  public static String of(Collection<?> items) {
    return items.stream().limit(MAX_SHOWN).map(String::valueOf).collect(joining(", "))
        + (items.size() > MAX_SHOWN ? " and " + (items.size() - MAX_SHOWN) + " more" : "");
  }
}
