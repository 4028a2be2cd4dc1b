/** How a group stands: its state, its position, its lag and its counts. */
@NullMarked
package io.pgtrail.runtime.status;

import org.jspecify.annotations.NullMarked;
