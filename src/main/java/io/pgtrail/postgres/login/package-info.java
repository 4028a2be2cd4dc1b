/** Reads a login as libpq does: addresses, options, service and password files, and client keys. */
@NullMarked
package io.pgtrail.postgres.login;

import org.jspecify.annotations.NullMarked;
