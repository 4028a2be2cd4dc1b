/** Keeps what the source publishes in step with TABLE. */
@NullMarked
package io.pgtrail.extract.publication;

import org.jspecify.annotations.NullMarked;
