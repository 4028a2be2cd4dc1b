/** What a Replicat asks of every kind of target. */
@NullMarked
package io.pgtrail.target;

import org.jspecify.annotations.NullMarked;
