/** Spreads a batch over several sessions. */
@NullMarked
package io.pgtrail.target.postgres.parallel;

import org.jspecify.annotations.NullMarked;
