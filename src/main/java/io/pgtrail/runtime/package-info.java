/** What every process needs: its life cycle, retries, and requests from other processes. */
@NullMarked
package io.pgtrail.runtime;

import org.jspecify.annotations.NullMarked;
