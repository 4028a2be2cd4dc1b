/** The home directory: its layout, its groups, and its credentials. */
@NullMarked
package io.pgtrail.runtime.home;

import org.jspecify.annotations.NullMarked;
