/** The GGSCI-style shell: it parses commands and presents their results. The logic is in admin. */
@NullMarked
package io.pgtrail.cli;

import org.jspecify.annotations.NullMarked;
