/** Work that the console has Manager do in the background, and its record. */
@NullMarked
package io.pgtrail.command.job;

import org.jspecify.annotations.NullMarked;
