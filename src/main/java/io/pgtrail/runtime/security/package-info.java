/** Stored logins, users of the API, and TLS. */
@NullMarked
package io.pgtrail.runtime.security;

import org.jspecify.annotations.NullMarked;
