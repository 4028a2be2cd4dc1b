/** The ordered path, which applies one change by one statement and defines the right result. */
@NullMarked
package io.pgtrail.target.postgres.row;

import org.jspecify.annotations.NullMarked;
