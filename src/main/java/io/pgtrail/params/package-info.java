/** The syntax of parameter files, and the words that commands share with them. No meaning. */
@NullMarked
package io.pgtrail.params;

import org.jspecify.annotations.NullMarked;
