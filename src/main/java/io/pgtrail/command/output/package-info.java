/** The output of commands: text, JSON, and the stream that the API sends. */
@NullMarked
package io.pgtrail.command.output;

import org.jspecify.annotations.NullMarked;
