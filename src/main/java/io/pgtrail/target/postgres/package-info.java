/** Applies changes to a PostgreSQL database. */
@NullMarked
package io.pgtrail.target.postgres;

import org.jspecify.annotations.NullMarked;
