/** Connections to PostgreSQL, what their failures mean, and the catalog of a source. */
@NullMarked
package io.pgtrail.postgres;

import org.jspecify.annotations.NullMarked;
