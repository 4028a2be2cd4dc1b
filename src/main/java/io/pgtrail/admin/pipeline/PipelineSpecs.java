package io.pgtrail.admin.pipeline;

import static java.util.Objects.requireNonNull;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.Login;
import io.pgtrail.config.MapRule;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.config.TableRule;
import io.pgtrail.config.TargetType;
import io.pgtrail.extract.Registration;
import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.extract.publication.CapturedTables;
import io.pgtrail.mapping.RenameGuard;
import io.pgtrail.mapping.StreamVariables;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.load.EventLoad;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Slot;
import io.pgtrail.runtime.Idle;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.home.StartPoint;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.schema.CapturedTable;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailFile;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailReader;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds out by which way a source's rows come to a Replicat, and refuses where a task would get
 * other rows than the stream.
 *
 * @param source null to use the login of the Extract that feeds the Replicat
 */
record PipelineSpecs(Admin admin, Home home, Group replicat, @Nullable Login source) {
  PipelineSpec toDatabase(TaskLog task) throws IOException {
    ReplicatParameters parameters = parameters();
    Upstream feed = feed(parameters);
    SourceId id = identify(feed);
    TableMap map = map(parameters, id);
    return new PipelineSpec(
        home,
        home.globals().schema(),
        replicat,
        parameters,
        map,
        feed.source(),
        id,
        Logins.resolve(home, parameters.common()),
        feed.selections(),
        guarded(feed, map),
        upstream(feed),
        task,
        admin.notices());
  }

  EventLoad.Source toEvents() throws IOException {
    ReplicatParameters parameters = parameters();
    Upstream feed = feed(parameters);
    SourceId id = identify(feed);
    return new EventLoad.Source(
        feed.source(), id, feed.selections(), guarded(feed, map(parameters, id)));
  }

  private ReplicatParameters parameters() throws IOException {
    ReplicatParameters parameters = replicat.replicatParameters(home);
    TableMap.checkExpressions(parameters);
    return parameters;
  }

  private TableMap map(ReplicatParameters parameters, SourceId id) throws IOException {
    return new TableMap(parameters, id.database(), home.globals().schema());
  }

  private SourceId identify(Upstream feed) throws IOException {
    Trail trail = replicat.inputTrail(home);
    SourceId id =
        Admin.on(
            feed.source(),
            "identify the source",
            connection -> ReplicationConnection.sourceOf(feed.source(), "shell"));
    TrailHeader header = TrailReader.currentHeader(trail);
    Registration registration = registration(feed);
    if (registration != null
        && (header == null || header.epoch().number() < registration.epoch().number())) {
      return registration.source().equals(id) ? registration.trailSource() : id;
    }
    if (header != null && !header.epoch().source().equals(id)) {
      throw new Fault(
          Code.SOURCE_CHANGED,
          "Trail %s comes from %s (system/database), and %s is %s."
              .formatted(trail, header.epoch().source(), feed.source(), id),
          "Log in to the Extract's source.");
    }
    return header == null ? id : header.source();
  }

  private @Nullable Registration registration(Upstream feed) throws IOException {
    return feed.hops().get(0).group() == null
        ? null
        : Registration.read(home, feed.hops().get(0).name());
  }

  /**
   * Waits until the Replicat's LSNs are those of the present source, since a task compares them
   * with a snapshot's.
   */
  void awaitPresentSource() throws IOException {
    Trail trail = replicat.inputTrail(home);
    Upstream feed = Upstream.inHome(home, trail);
    Registration registration = feed == null ? null : registration(feed);
    if (Successor.followsCutoverOf(home, replicat, feed)) {
      throw new Fault(
          Code.TABLE_STATE,
          replicat.title() + " has been cut over, and its trail comes from its own target now.",
          "DELETE it. The Replicat of the link back compares the two sides.");
    }
    for (Idle idle = new Idle(); ; idle.pause()) {
      TrailHeader header = TrailReader.currentHeader(trail);
      int epoch =
          Math.max(
              header == null ? 0 : header.epoch().number(),
              registration == null ? 0 : registration.epoch().number());
      StartPoint order = admin.groups().require(null, replicat.name()).start();
      boolean adopts = order != null && order.adopts();
      if (!adopts && (epoch == 0 || epochOfMark(trail) == epoch)) {
        return;
      }
      String what =
          adopts
              ? "adopt its checkpoint"
              : "reach the place where its trail goes on from a new slot";
      List<Group> way =
          new ArrayList<>(
              feed == null ? List.of() : feed.hops().stream().map(Upstream.Hop::group).toList());
      way.add(replicat);
      for (Group group : way) {
        if (!Observed.of(home, group.name()).isAlive()) {
          throw new Fault(
              Code.GROUP_NOT_RUNNING,
              "%s has yet to %s, and %s does not run."
                  .formatted(replicat.title(), what, group.title()),
              "START " + group.title() + ", and try again.");
        }
      }
    }
  }

  private int epochOfMark(Trail trail) throws IOException {
    int sequence = new RetentionMark(home, replicat).position().sequence();
    return Files.exists(trail.file(sequence))
        ? TrailFile.headerOf(trail, sequence).epoch().number()
        : -1;
  }

  private Upstream feed(ReplicatParameters parameters) throws IOException {
    Upstream.requireCurrent(home, replicat, parameters.common());
    StreamVariables.requireSame(home, replicat, parameters.maps().stream().map(MapRule::rows));
    Trail trail = replicat.inputTrail(home);
    Upstream local = Upstream.inHome(home, trail);
    Endpoint given = source == null ? null : Logins.resolve(home, source);
    if (local == null) {
      if (given == null) {
        throw new Fault(
            Code.NO_FEED,
            "No Extract of this home leads to trail " + trail + ".",
            "Add SOURCE and an alias of the credential store that logs in to the source.");
      }
      return Upstream.askGroups(home, trail, given);
    }
    for (Upstream.Hop hop : local.hops()) {
      Group group = requireNonNull(hop.group());
      Upstream.requireCurrent(home, group, hop.parameters().common());
      StreamVariables.requireSame(
          home, group, hop.parameters().tables().stream().map(TableRule::rows));
    }
    // Only now does a starting Extract have its registration.
    Upstream settled = requireNonNull(Upstream.inHome(home, trail));
    return given == null
        ? settled
        : new Upstream(given, settled.hops(), settled.selections(), settled.ownPublications());
  }

  /** Groups of another home have just answered a marker, so they run. */
  private PipelineSpec.UpstreamState upstream(Upstream feed) throws IOException {
    String stopped = null;
    for (Upstream.Hop hop : feed.hops()) {
      if (stopped == null && hop.group() != null && !Observed.of(home, hop.name()).isAlive()) {
        stopped = hop.group().title();
      }
    }
    return new PipelineSpec.UpstreamState(
        feed.hops().get(0).parameters().common().ddl().isOn(), stopped);
  }

  /**
   * A task must not read a table that a rename has taken out from under its mask, any more than the
   * stream may.
   */
  private PipelineSpec.Capture guarded(Upstream feed, TableMap map) {
    return connection -> {
      CapturedTables.Found captured = feed.capturedTables(connection);
      Lsn now = Slot.walEnd(connection);
      for (int hop = 0; hop < feed.hops().size(); hop++) {
        if (feed.hops().get(hop).group() != null) {
          require(feed.hops().get(hop).name(), captured, now, feed.selections().get(hop)::guarded);
        }
      }
      require(replicat.name(), captured, now, map::guarded);
      return captured;
    };
  }

  private void require(
      GroupName group, CapturedTables.Found captured, Lsn now, RenameGuard.Rules rules)
      throws IOException {
    RenameGuard guard = new RenameGuard(home, group);
    for (CapturedTable table : captured.tables()) {
      guard.require(table.definition().oid(), table.definition().lineage(), now, rules);
    }
  }

  void requireDatabase() throws IOException {
    if (replicat.isLoad()) {
      throw new Fault(
          Code.BAD_COMMAND,
          replicat.title() + " reads the files of a load.",
          "Name the Replicat of the changes.");
    }
    TargetType.Parameters target = replicat.replicatParameters(home).target();
    if (target != null) {
      throw unfit("This command", target, "It needs a target whose rows can be read back.");
    }
  }

  Fault unfit(String command, TargetType.Parameters target, String remedy) {
    return new Fault(
        Code.BAD_COMMAND,
        "%s is not for %s, which writes to %s."
            .formatted(command, replicat.title(), target.describe()),
        remedy);
  }
}
