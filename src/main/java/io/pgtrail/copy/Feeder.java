package io.pgtrail.copy;

import io.pgtrail.change.Column;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.params.Toggles;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A source table and a MAP that takes it. */
public record Feeder(SourceRows rows, TableMap.Route route) {
  public int oid() {
    return rows.table().table().oid();
  }

  /** Whether any group on the way has such toggles. */
  public boolean anyToggles(Predicate<Toggles> test) {
    return test.test(route.rule().toggles()) || rows.toggles().stream().anyMatch(test);
  }

  /**
   * The source's column that this one of the MAP's output is, and no more; null if it is computed.
   */
  public @Nullable Column origin(Transform mapped, int column) {
    int place = mapped.copied(column);
    for (int hop = rows.hops().size() - 1; hop >= 0 && place >= 0; hop--) {
      place = rows.hops().get(hop).copied(place);
    }
    return place < 0 ? null : rows.table().definition().columns().get(place);
  }
}
