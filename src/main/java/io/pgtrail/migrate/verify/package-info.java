/** VERIFY. */
@NullMarked
package io.pgtrail.migrate.verify;

import org.jspecify.annotations.NullMarked;
