package io.pgtrail.extract;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.home.Group;
import io.pgtrail.home.Home;
import io.pgtrail.params.ExtractParameters;
import io.pgtrail.params.TableRule;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Matches the trails that a parameter file names with those that were added to its group. */
public final class Outputs {
  private final List<Group.Output> trails;
  private final Map<String, Integer> indexByTyped = new HashMap<>();

  /** Fails unless the two agree. */
  public Outputs(Home home, Group group, ExtractParameters parameters) {
    trails = group.outputs();
    if (trails.isEmpty()) {
      String path = parameters.trails().keySet().stream().findFirst().orElse("dirdat/aa");
      throw new Fault(
          Code.TRAIL_MISMATCH,
          group.title() + " has no trail.",
          "Add one: ADD EXTTRAIL " + path + ", " + group.title());
    }
    List<Path> added = trails.stream().map(trail -> home.resolve(trail.path())).toList();
    String addedText = trails.stream().map(Group.Output::path).collect(joining(", "));
    parameters
        .trails()
        .forEach(
            (typed, location) -> {
              int index = added.indexOf(home.resolve(typed));
              if (index < 0) {
                throw location.error(
                    typed
                        + " is not a trail of "
                        + group.title()
                        + ", which has "
                        + addedText
                        + ".",
                    "Correct the name, or run ADD EXTTRAIL " + typed + ", " + group.title());
              }
              indexByTyped.put(typed, index);
            });
    if (trails.size() > 1) {
      for (TableRule rule : parameters.tables()) {
        if (rule.trail() == null) {
          throw rule.location()
              .error(
                  group.title()
                      + " has the trails "
                      + addedText
                      + ", and none is named before this TABLE.",
                  "Put an EXTTRAIL line above it.");
        }
      }
    }
  }

  public List<Group.Output> trails() {
    return trails;
  }

  /** Which of the group's trails the statement writes to. */
  public int indexOf(TableRule rule) {
    return rule.trail() == null ? 0 : requireNonNull(indexByTyped.get(rule.trail()));
  }
}
