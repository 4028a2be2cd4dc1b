/** What every running group has: a way to be stopped, to try again, and to show how it is doing. */
@NullMarked
package io.pgtrail.process;

import org.jspecify.annotations.NullMarked;
