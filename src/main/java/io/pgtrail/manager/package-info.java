/**
 * The process that looks after a home: it starts groups, purges trails and takes pumps'
 * connections.
 */
@NullMarked
package io.pgtrail.manager;

import org.jspecify.annotations.NullMarked;
