/** Writes the SQL that reverses, on the source, the transaction before which a Replicat stands. */
@NullMarked
package io.pgtrail.migrate.undo;

import org.jspecify.annotations.NullMarked;
