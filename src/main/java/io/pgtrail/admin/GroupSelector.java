package io.pgtrail.admin;

import io.pgtrail.config.syntax.NamePattern;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The groups that a command means.
 *
 * @param kind null for any
 * @param patterns names, in which {@code *} and {@code ?} are wildcards
 */
public record GroupSelector(@Nullable GroupKind kind, List<String> patterns) {
  /** Each once, in the order given. A name must exist, and the whole must match something. */
  public List<Group> resolve(Home home) throws IOException {
    Groups groups = new Groups(home);
    Set<Group> found = new LinkedHashSet<>();
    for (String pattern : patterns) {
      NamePattern glob = NamePattern.glob(pattern.toUpperCase(Locale.ROOT));
      if (glob.exact() != null) {
        found.add(groups.require(kind, new GroupName(pattern)));
      } else {
        groups.all().stream()
            .filter(
                group ->
                    (kind == null || group.kind() == kind) && glob.matches(group.name().value()))
            .forEach(found::add);
      }
    }
    return List.copyOf(found);
  }

  public boolean hasWildcard() {
    return patterns.stream().anyMatch(pattern -> NamePattern.glob(pattern).exact() == null);
  }
}
