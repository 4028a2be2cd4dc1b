/** Rows, positions, names and faults. It depends on nothing else. */
@NullMarked
package io.pgtrail.model;

import org.jspecify.annotations.NullMarked;
