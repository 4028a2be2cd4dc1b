package io.pgtrail.config;

import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.RowChange;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The state of the positional parameters. Each TABLE and MAP keeps the state at its own line.
 *
 * @param on the toggles that are turned on
 */
public record Toggles(Set<Toggle> on) {
  public static final Toggles DEFAULT = new Toggles(Set.of());

  /** A switch that is off until a parameter turns it on. */
  public enum Toggle {
    IGNOREINSERTS,
    IGNOREUPDATES,
    IGNOREDELETES,
    IGNORETRUNCATES,
    /** An explicit GETTRUNCATES, which replicates TRUNCATE even where the default would not. */
    GETTRUNCATES,
    HANDLECOLLISIONS,
    INSERTALLRECORDS,
    INSERTUPDATES,
    INSERTDELETES,
    UPDATEDELETES,
    INSERTMISSINGUPDATES,
    GETUPDATEBEFORES
  }

  /** These toggles are also clauses of MAP, where the prefix NO turns one off. */
  private static final Set<Toggle> CLAUSES =
      EnumSet.range(Toggle.HANDLECOLLISIONS, Toggle.INSERTMISSINGUPDATES);

  /** Returns these toggles amended by the next clause, or null if that clause is not a toggle. */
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

  /**
   * Whether the target gets a new row for an update or a delete, instead of mirroring the source.
   */
  public boolean writesHistory() {
    return insertsUpdates() || insertsDeletes();
  }
}
