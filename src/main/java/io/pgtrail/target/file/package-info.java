/** Writes messages to rolling files, or to standard output. */
@NullMarked
package io.pgtrail.target.file;

import org.jspecify.annotations.NullMarked;
