/** The entry point, which wires the rest together. */
@NullMarked
package io.pgtrail.main;

import org.jspecify.annotations.NullMarked;
