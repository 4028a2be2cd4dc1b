/** Trail files, their checkpoint and their recovery. docs/trail-format.md specifies the bytes. */
@NullMarked
package io.pgtrail.trail;

import org.jspecify.annotations.NullMarked;
