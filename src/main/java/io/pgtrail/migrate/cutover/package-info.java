/** CUTOVER. */
@NullMarked
package io.pgtrail.migrate.cutover;

import org.jspecify.annotations.NullMarked;
