/** The commands that the terminal and the API share, and the session that runs them. */
@NullMarked
package io.pgtrail.command;

import org.jspecify.annotations.NullMarked;
