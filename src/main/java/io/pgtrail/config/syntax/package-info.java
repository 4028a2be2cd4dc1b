/** Reads the text of parameter files and commands. */
@NullMarked
package io.pgtrail.config.syntax;

import org.jspecify.annotations.NullMarked;
