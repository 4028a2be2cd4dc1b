/** Each command once: its syntax, its help, its policy and its handler. */
@NullMarked
package io.pgtrail.command.catalog;

import org.jspecify.annotations.NullMarked;
