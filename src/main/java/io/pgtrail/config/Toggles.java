package io.pgtrail.config;

import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.RowChange;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the positional parameters have said so far. Each TABLE and MAP keeps the ones that stood
 * before it.
 *
 * @param on those that are not at their default
 */
public record Toggles(Set<Toggle> on) {
  public static final Toggles DEFAULT = new Toggles(Set.of());

  /** A switch that is off until a parameter turns it on. */
  public enum Toggle {
    IGNOREINSERTS,
    IGNOREUPDATES,
    IGNOREDELETES,
    IGNORETRUNCATES,
    /** Asked for in so many words, which also allows it where it is not the default. */
    GETTRUNCATES,
    HANDLECOLLISIONS,
    INSERTALLRECORDS,
    INSERTUPDATES,
    INSERTDELETES,
    UPDATEDELETES,
    INSERTMISSINGUPDATES,
    GETUPDATEBEFORES
  }

  /** Those that a MAP may also have as a clause; NO before one is its opposite. */
  private static final Set<Toggle> CLAUSES =
      EnumSet.range(Toggle.HANDLECOLLISIONS, Toggle.INSERTMISSINGUPDATES);

  /** With the clause that comes next; null if that is none of them. */
  @Nullable Toggles amend(Words words) {
    for (Toggle toggle : CLAUSES) {
      boolean state = words.accept(toggle.name());
      if (state || words.accept("NO" + toggle)) {
        return with(toggle, state);
      }
    }
    return null;
  }

  public boolean has(Toggle toggle) {
    return on.contains(toggle);
  }

  Toggles with(Toggle toggle, boolean state) {
    Set<Toggle> changed = EnumSet.noneOf(Toggle.class);
    changed.addAll(on);
    if (state) {
      changed.add(toggle);
    } else {
      changed.remove(toggle);
    }
    return new Toggles(changed);
  }

  Toggles withTruncates(boolean get) {
    return with(Toggle.GETTRUNCATES, get).with(Toggle.IGNORETRUNCATES, !get);
  }

  public boolean takes(RowChange.Kind kind) {
    return !has(
        switch (kind) {
          case INSERT -> Toggle.IGNOREINSERTS;
          case UPDATE -> Toggle.IGNOREUPDATES;
          case DELETE -> Toggle.IGNOREDELETES;
        });
  }

  /** Whether the target is meant to hold rows that the source has deleted. */
  public boolean keepsDeletedRows() {
    return has(Toggle.IGNOREDELETES) || has(Toggle.UPDATEDELETES) || writesHistory();
  }

  public boolean insertsUpdates() {
    return has(Toggle.INSERTALLRECORDS) || has(Toggle.INSERTUPDATES);
  }

  public boolean insertsDeletes() {
    return has(Toggle.INSERTALLRECORDS) || has(Toggle.INSERTDELETES);
  }

  /** Whether the target has a row for each change, and not for each row. */
  public boolean writesHistory() {
    return insertsUpdates() || insertsDeletes();
  }
}
