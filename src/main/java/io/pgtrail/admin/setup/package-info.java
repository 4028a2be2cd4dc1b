/** Adds, changes and removes groups, trails and logins. */
@NullMarked
package io.pgtrail.admin.setup;

import org.jspecify.annotations.NullMarked;
