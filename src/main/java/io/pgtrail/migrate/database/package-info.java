/** What a database has beside its schema and its logged rows, none of which the stream carries. */
@NullMarked
package io.pgtrail.migrate.database;

import org.jspecify.annotations.NullMarked;
