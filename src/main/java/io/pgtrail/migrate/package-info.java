/** Tasks, which have an end and a record of their steps: LOAD, VERIFY and CUTOVER. */
@NullMarked
package io.pgtrail.migrate;

import org.jspecify.annotations.NullMarked;
