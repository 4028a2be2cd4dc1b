package io.pgtrail.migrate.snapshot;

import io.pgtrail.mapping.Fidelity;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.Column;
import io.pgtrail.target.state.RecordedSource;
import org.jspecify.annotations.Nullable;

/** A source table and a MAP that takes it. */
public record SourceMapping(SourceRows rows, TableMap.Route route) {
  public int oid() {
    return rows.table().table().oid();
  }

  /** Combines the fidelity of the publication, of each TABLE and of the MAP. */
  public Fidelity fidelity() {
    Fidelity ends = Fidelity.of(rows.table().published()).and(Fidelity.of(route.rule().toggles()));
    return rows.toggles().stream().map(Fidelity::of).reduce(ends, Fidelity::and);
  }

  public RecordedSource recorded(TableMap map) {
    return RecordedSource.of(rows.definition(), route, map);
  }

  /** Returns the source column that a column of the MAP's output copies; null if it is computed. */
  public @Nullable Column origin(Transform mapped, int column) {
    int place = mapped.copied(column);
    for (int hop = rows.hops().size() - 1; hop >= 0 && place >= 0; hop--) {
      place = rows.hops().get(hop).copied(place);
    }
    return place < 0 ? null : rows.table().definition().columns().get(place);
  }
}
