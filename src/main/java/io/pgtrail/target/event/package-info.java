/** What the targets that take messages have in common. */
@NullMarked
package io.pgtrail.target.event;

import org.jspecify.annotations.NullMarked;
