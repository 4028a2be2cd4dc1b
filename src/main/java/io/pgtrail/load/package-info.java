/** LOAD, and the load through files. */
@NullMarked
package io.pgtrail.load;

import org.jspecify.annotations.NullMarked;
