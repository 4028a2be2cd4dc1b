/** LOAD, and the load through files. */
@NullMarked
package io.pgtrail.migrate.load;

import org.jspecify.annotations.NullMarked;
