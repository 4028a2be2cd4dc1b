/** VERIFY. */
@NullMarked
package io.pgtrail.verify;

import org.jspecify.annotations.NullMarked;
