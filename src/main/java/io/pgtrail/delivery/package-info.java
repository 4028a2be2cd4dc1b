/** The loop that feeds a sink from a trail. */
@NullMarked
package io.pgtrail.delivery;

import org.jspecify.annotations.NullMarked;
