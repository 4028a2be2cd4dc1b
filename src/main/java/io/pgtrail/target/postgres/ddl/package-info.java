/** Applies DDL in the transaction that holds the rows around it. */
@NullMarked
package io.pgtrail.target.postgres.ddl;

import org.jspecify.annotations.NullMarked;
