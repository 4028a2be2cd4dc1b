/** Reads how groups stand, for INFO, health and the metrics. */
@NullMarked
package io.pgtrail.admin.monitor;

import org.jspecify.annotations.NullMarked;
