/** The files that tell people what has happened: logs, reports, discards and the DDL history. */
@NullMarked
package io.pgtrail.runtime.log;

import org.jspecify.annotations.NullMarked;
