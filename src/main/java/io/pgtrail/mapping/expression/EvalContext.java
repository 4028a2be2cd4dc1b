package io.pgtrail.mapping.expression;

import io.pgtrail.model.Event;
import org.jspecify.annotations.Nullable;

/**
 * What expressions can know of a change besides its rows.
 *
 * @param errorState for a change on its way to an exception table, its SQLSTATE; else null
 */
public record EvalContext(
    Event.Begin transaction, @Nullable String errorState, @Nullable String errorMessage) {
  public EvalContext(Event.Begin transaction) {
    this(transaction, null, null);
  }
}
