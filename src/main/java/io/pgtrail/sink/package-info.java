/** What a target must do to be fed from a trail exactly once. */
@NullMarked
package io.pgtrail.sink;

import org.jspecify.annotations.NullMarked;
