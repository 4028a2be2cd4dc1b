/** Shows what trails and slots hold. */
@NullMarked
package io.pgtrail.admin.inspect;

import org.jspecify.annotations.NullMarked;
