/** Compiles and evaluates the expressions of FILTER, WHERE and COLMAP. */
@NullMarked
package io.pgtrail.mapping.expression;

import org.jspecify.annotations.NullMarked;
