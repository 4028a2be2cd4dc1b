/** Descriptions of database objects, as read from a catalog. */
@NullMarked
package io.pgtrail.schema;

import org.jspecify.annotations.NullMarked;
