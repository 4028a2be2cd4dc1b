/** The ways in which a file is made durable, replaced and locked. */
@NullMarked
package io.pgtrail.runtime.disk;

import org.jspecify.annotations.NullMarked;
