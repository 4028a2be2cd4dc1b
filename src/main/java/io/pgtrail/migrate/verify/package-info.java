/** VERIFY, which compares a target with its source while both are being written. */
@NullMarked
package io.pgtrail.migrate.verify;

import org.jspecify.annotations.NullMarked;
