/** Threads, periodic work, and the signal to stop. */
@NullMarked
package io.pgtrail.runtime.concurrent;

import org.jspecify.annotations.NullMarked;
