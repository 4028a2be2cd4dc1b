/** The model: positions, table definitions, rows, and the events of a change stream. */
@NullMarked
package io.pgtrail.change;

import org.jspecify.annotations.NullMarked;
