/**
 * The PostgreSQL sink: the fast path, the ordered path that defines it, and the checkpoint table.
 */
@NullMarked
package io.pgtrail.apply;

import org.jspecify.annotations.NullMarked;
