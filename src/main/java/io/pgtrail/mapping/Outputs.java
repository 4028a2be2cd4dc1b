package io.pgtrail.mapping;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.config.DdlRules;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.RemoteHost;
import io.pgtrail.config.TableRule;
import io.pgtrail.config.TrailRule;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.log.DdlHistory;
import io.pgtrail.trail.encryption.Encryption;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Matches the trails that a parameter file names with those that were added to its group. */
public final class Outputs {
  private final Home home;
  private final Group group;
  private final ExtractParameters parameters;
  private final Map<String, Integer> indexByTyped = new HashMap<>();
  private final Map<Integer, RemoteHost> hosts = new HashMap<>();

  /** Fails unless the file and the group name the same trails. */
  public Outputs(Home home, Group group, ExtractParameters parameters) {
    this.home = home;
    this.group = group;
    this.parameters = parameters;
    if (trails().isEmpty()) {
      String command =
          parameters.trails().isEmpty()
              ? "ADD EXTTRAIL dirdat/aa, " + group.title()
              : addCommand(parameters.trails().get(0));
      throw new Fault(Code.TRAIL_MISMATCH, group.title() + " has no trail.", "Add one: " + command);
    }
    parameters.trails().forEach(this::match);
    parameters.tables().forEach(rule -> Transform.check(rule.rows(), null));
    for (TableRule rule : parameters.tables()) {
      if (rule.trail() == null && trails().size() > 1) {
        throw rule.location()
            .error(
                "%s has the trails %s, and none is named before this TABLE."
                    .formatted(group.title(), added()),
                "Put an EXTTRAIL or RMTTRAIL line above it.");
      }
    }
  }

  private void match(TrailRule rule) {
    RemoteHost host = rule.host();
    if ((rule.files() != null) != group.isLoad()) {
      throw rule.location()
          .error(
              group.isLoad() ? "a load writes files, not a trail." : "only a load writes files.",
              "Write EXTFILE or RMTFILE for a group that was added with SOURCEISTABLE, and EXTTRAIL or RMTTRAIL for any other.");
    }
    if (host != null && group.captures()) {
      throw rule.location()
          .error(
              "only a pump writes a remote trail, so that the source never waits for the network.",
              "Write an EXTTRAIL here, and ADD EXTRACT a pump with that trail as its EXTTRAILSOURCE.");
    }
    int index = indexOf(rule);
    if (host != null && !hosts.computeIfAbsent(index, unused -> host).equals(host)) {
      throw rule.location()
          .error(
              rule.path() + " is named for two hosts.",
              "Give each host's trail a name of its own.");
    }
    indexByTyped.put(rule.path(), index);
  }

  private int indexOf(TrailRule rule) {
    for (int index = 0; index < trails().size(); index++) {
      Group.Output trail = trails().get(index);
      if (trail.remote() == (rule.host() != null)
          && home.resolve(trail.path()).equals(home.resolve(rule.path()))) {
        return index;
      }
    }
    throw rule.location()
        .error(
            rule.path() + " is not a trail of " + group.title() + ", which has " + added() + ".",
            "Correct the name, or run " + addCommand(rule));
  }

  private String addCommand(TrailRule rule) {
    String keyword = rule.host() == null ? "EXTTRAIL" : "RMTTRAIL";
    return "ADD " + keyword + " " + rule.path() + ", " + group.title();
  }

  private String added() {
    return trails().stream()
        .map(output -> output.keyword() + " " + output.path())
        .collect(joining(", "));
  }

  GroupName groupName() {
    return group.name();
  }

  DdlHistory ddlHistory() {
    return new DdlHistory(home, group);
  }

  /** A pump passes on the privileges that the Extract has chosen to capture. */
  DdlRules ddl() {
    DdlRules rules = parameters.common().ddl();
    return group.captures() ? rules : rules.with(DdlRules.Option.PRIVILEGES);
  }

  /** Returns how the trails are stored, if their events come from files that are stored so. */
  public Encryption encryption(Encryption ofInput) {
    return requireNonNullElse(parameters.encryption(), ofInput);
  }

  public List<Group.Output> trails() {
    return group.outputs();
  }

  private int trailOf(TableRule rule) {
    return rule.trail() == null ? 0 : requireNonNull(indexByTyped.get(rule.trail()));
  }

  /** Returns the selection of the trail at this index. */
  public Selection selection(int index, String database, String ownSchema) {
    return new Selection(parameters, database, ownSchema, rule -> trailOf(rule) == index);
  }

  List<Selection> selections(String database) throws IOException {
    String ownSchema = home.globals().schema();
    return IntStream.range(0, trails().size())
        .mapToObj(index -> selection(index, database, ownSchema))
        .toList();
  }

  /** Returns the hosts of all remote trails, and fails if one has none. */
  public List<RemoteHost> requireHosts() {
    return IntStream.range(0, trails().size())
        .filter(i -> trails().get(i).remote())
        .mapToObj(this::hostOf)
        .toList();
  }

  /** Returns the host of the remote trail at this index. */
  public RemoteHost hostOf(int index) {
    RemoteHost host = hosts.getOrDefault(index, trails().size() == 1 ? parameters.host() : null);
    if (host == null) {
      String path = trails().get(index).path();
      Location start = parameters.common().start();
      throw start.error(
          "nothing says on which host " + path + " is.",
          "Add RMTHOST host, MGRPORT port and RMTTRAIL " + path + ".");
    }
    return host;
  }
}
