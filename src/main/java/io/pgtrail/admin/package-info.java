/** Each operation once, typed in and typed out, for every face to call. */
@NullMarked
package io.pgtrail.admin;

import org.jspecify.annotations.NullMarked;
