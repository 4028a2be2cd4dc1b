/** Each command once: its syntax, its help, its policy, its parser and its action. */
@NullMarked
package io.pgtrail.command.catalog;

import org.jspecify.annotations.NullMarked;
