/** CUTOVER. */
@NullMarked
package io.pgtrail.cutover;

import org.jspecify.annotations.NullMarked;
