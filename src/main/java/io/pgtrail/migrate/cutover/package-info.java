/** CUTOVER, which checks that an application can switch from the source to the target. */
@NullMarked
package io.pgtrail.migrate.cutover;

import org.jspecify.annotations.NullMarked;
