/** Owners, grants, default privileges, row security and policies: DDLOPTIONS PRIVILEGES. */
@NullMarked
package io.pgtrail.schema.privileges;

import org.jspecify.annotations.NullMarked;
