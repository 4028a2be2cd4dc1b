package io.pgtrail.model;

import java.util.Locale;
import java.util.regex.Pattern;

/** A group's name. Case makes no difference; it is shown in upper case. */
public record GroupName(String value) implements Comparable<GroupName> {
  public static final int MAX_CHARACTERS = 32;

  private static final Pattern VALID = Pattern.compile("[A-Za-z0-9_]{1," + MAX_CHARACTERS + "}");

  public static final GroupName MANAGER = new GroupName("MGR");

  public GroupName {
    // It becomes part of file, slot and publication names.
    if (!VALID.matcher(value).matches()) {
      throw new Fault(
          Code.BAD_COMMAND,
          "\"" + value.substring(0, Math.min(60, value.length())) + "\" cannot be a group's name.",
          "Use up to " + MAX_CHARACTERS + " letters, digits and underscores.");
    }
    value = value.toUpperCase(Locale.ROOT);
  }

  public String lowerCase() {
    return value.toLowerCase(Locale.ROOT);
  }

  @Override
  public int compareTo(GroupName other) {
    return value.compareTo(other.value);
  }

  @Override
  public String toString() {
    return value;
  }
}
