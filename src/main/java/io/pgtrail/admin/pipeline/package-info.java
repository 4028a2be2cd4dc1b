/** Operations on a whole pipeline: its set-up, its tasks, and its link back. */
@NullMarked
package io.pgtrail.admin.pipeline;

import org.jspecify.annotations.NullMarked;
