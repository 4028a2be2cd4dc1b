package io.pgtrail.params;

import org.jspecify.annotations.Nullable;

/**
 * A TABLE statement, with the positional parameters that stood before it.
 *
 * @param trail as typed; null if no trail was named before it
 */
public record TableRule(
    Location location, TablePattern pattern, @Nullable String trail, Toggles toggles) {}
