package io.pgtrail.postgres.login;

import java.util.Arrays;
import java.util.List;

/**
 * Which of a login's hosts is wanted. A primary is told by not being in recovery, also for
 * read-write, since pgtrail has to go on writing to a database that a fence has made read-only.
 */
public enum ServerType {
  ANY("any", List.of(Role.EITHER)),
  PRIMARY("primary|master|read-write", List.of(Role.PRIMARY)),
  STANDBY("secondary|slave|standby|read-only", List.of(Role.STANDBY)),
  PREFER_STANDBY("preferSecondary|preferSlave|prefer-standby", List.of(Role.STANDBY, Role.EITHER)),
  PREFER_PRIMARY("preferPrimary", List.of(Role.PRIMARY, Role.EITHER));

  /** What one pass through the hosts looks for. */
  public enum Role {
    PRIMARY,
    STANDBY,
    EITHER
  }

  private final String spellings;

  @SuppressWarnings("ImmutableEnumChecker") // The lists come from List.of.
  private final List<Role> passes;

  ServerType(String spellings, List<Role> passes) {
    this.spellings = spellings;
    this.passes = passes;
  }

  /** Takes libpq's and the driver's names. */
  public static ServerType named(String name) {
    return Arrays.stream(values())
        .filter(type -> name.matches(type.spellings))
        .findFirst()
        .orElseThrow(
            () ->
                Address.malformed(
                    "target_session_attrs is none of any, primary, standby and prefer-standby"));
  }

  /** Returns the driver's name. */
  public String property() {
    return spellings.split("\\|", 2)[0];
  }

  public List<Role> passes() {
    return passes;
  }
}
