/** Gives TABLE and MAP their meaning: which tables are taken, and where each one goes. */
@NullMarked
package io.pgtrail.mapping;

import org.jspecify.annotations.NullMarked;
