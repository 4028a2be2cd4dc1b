package io.pgtrail.model;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Finds what a misspelt name may have meant. */
public final class Spelling {
  private static final int MAX_SUGGESTIONS = 3;

  private Spelling() {}

  /** The known names that are near the typed one, nearest first. Case is no difference. */
  public static List<String> nearMatches(String typed, Collection<String> known) {
    LevenshteinDistance edits = new LevenshteinDistance(Math.min(3, 1 + typed.length() / 4));
    String folded = typed.toLowerCase(Locale.ROOT);
    Function<String, Integer> distance = name -> edits.apply(folded, name.toLowerCase(Locale.ROOT));
    return known.stream()
        .distinct()
        .filter(name -> distance.apply(name) >= 0)
        .sorted(Comparator.comparing(distance))
        .limit(MAX_SUGGESTIONS)
        .toList();
  }

  /** "Did you mean …? ", or nothing. */
  public static String suggestion(String typed, Collection<String> known) {
    List<String> near = nearMatches(typed, known);
    return near.isEmpty() ? "" : "Did you mean " + String.join(" or ", near) + "? ";
  }
}
