/** What pgtrail tells its operator: stable message codes, failures and notices. */
@NullMarked
package io.pgtrail.fault;

import org.jspecify.annotations.NullMarked;
