/** The terminal: line editing, completion, and the tools with their own options. */
@NullMarked
package io.pgtrail.cli;

import org.jspecify.annotations.NullMarked;
