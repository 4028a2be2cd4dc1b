/** The tables in which a database keeps checkpoints and table states. */
@NullMarked
package io.pgtrail.target.postgres.checkpoint;

import org.jspecify.annotations.NullMarked;
