/** The fast path, which applies the net effect of many changes in a few statements. */
@NullMarked
package io.pgtrail.target.postgres.batch;

import org.jspecify.annotations.NullMarked;
