package io.pgtrail.runtime;

import static java.util.Objects.requireNonNullElse;

/** Which pgtrail this is. */
public final class Release {
  private Release() {}

  public static String version() {
    return requireNonNullElse(Release.class.getPackage().getImplementationVersion(), "unpackaged");
  }
}
