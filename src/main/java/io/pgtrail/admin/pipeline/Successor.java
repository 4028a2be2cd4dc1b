package io.pgtrail.admin.pipeline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.Login;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.extract.Registration;
import io.pgtrail.extract.SourceCheck;
import io.pgtrail.extract.publication.CapturedTables;
import io.pgtrail.extract.slot.Registrar;
import io.pgtrail.mapping.Selection;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.Launcher;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.home.Role;
import io.pgtrail.runtime.home.StartPoint;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.schema.CapturedTable;
import io.pgtrail.target.state.TableSummary;
import io.pgtrail.trail.TrailReaders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * The Extract that goes on writing another's trails from the new primary after a cutover, so that
 * their other readers need no change. It has the same parameters but for its login.
 *
 * <p>Its slot is made before the pause, and it begins at the LSN at which the target opens. The
 * trails change hands before the link back starts, so they get none of its changes. Until then it
 * has no group, and nothing can start it. Every step can be repeated after a kill.
 */
record Successor(Admin admin, PipelineSpec spec, Group predecessor) {
  private static final Pattern NUMBERED = Pattern.compile("(.*)_NEXT(\\d{0,4})");
  private static final Pattern OWN_LINES =
      Pattern.compile("(?im)^[ \\t]*(EXTRACT|USERID|USERIDALIAS|SOURCEDB)\\b.*\\R?");

  private static String heading(Group replicat) {
    return "-- Goes on from the new primary since the cutover of " + replicat.title() + ".";
  }

  private static boolean isOf(Home home, GroupName extract, Group replicat) throws IOException {
    Path file = home.parameterPath(extract);
    return Files.exists(file)
        && TextInput.lines(file).stream().limit(1).anyMatch(heading(replicat)::equals);
  }

  /** Whether the Replicat's trail is written by a successor that its own cutover has made. */
  static boolean followsCutoverOf(Home home, Group replicat, @Nullable Upstream feed)
      throws IOException {
    return feed != null && isOf(home, feed.hops().get(0).name(), replicat);
  }

  /**
   * Returns one for each Extract of the home that may have to move: the Replicat's own, and any
   * that an earlier cutover has brought to the same source.
   */
  static List<Successor> of(Admin admin, PipelineSpec spec) throws IOException {
    Home home = admin.home();
    Upstream feed = Upstream.inHome(home, spec.trail());
    Registration own =
        feed == null || followsCutoverOf(home, spec.replicat(), feed)
            ? null
            : Registration.read(home, feed.hops().get(0).name());
    List<Successor> all = new ArrayList<>();
    for (Group group : admin.groups().all().stream().filter(Group::captures).toList()) {
      Successor successor = new Successor(admin, spec, group);
      Registration registration = Registration.read(home, group.name());
      boolean isOnTheSource =
          own != null
              && registration != null
              && (registration.equals(own)
                  || (registration.succession() != null
                      && NUMBERED.matcher(group.name().value()).matches()
                      && registration.source().equals(own.source())));
      if (successor.hasBegun() || (isOnTheSource && !successor.readers(feed).isEmpty())) {
        all.add(successor);
      }
    }
    return all;
  }

  /**
   * Returns the groups that get this Extract's changes, other than the Replicat and the pumps that
   * serve it alone.
   */
  private Set<String> readers(@Nullable Upstream feed) throws IOException {
    Set<String> readers = new TreeSet<>();
    List<Group> way =
        feed != null && feed.hops().get(0).name().equals(predecessor.name())
            ? feed.hops().stream().map(Upstream.Hop::group).toList()
            : List.of(predecessor);
    for (Group writer : way) {
      for (Group.Output output : writer.outputs()) {
        readers.addAll(
            output.remote() && !Files.exists(admin.home().trail(output.path()).checkpointFile())
                ? Set.of("the readers of " + output.path())
                : TrailReaders.groups(admin.home().trail(output.path())));
      }
    }
    way.forEach(writer -> readers.remove(writer.name().value()));
    readers.remove(spec.replicat().name().value());
    for (Group other : admin.groups().all()) {
      TableSummary tables =
          other.kind() == GroupKind.REPLICAT ? TableSummary.read(admin.home(), other.name()) : null;
      if (tables != null && tables.retired() > 0 && tables.live() + tables.unproven() == 0) {
        readers.remove(other.name().value());
      }
    }
    return readers;
  }

  GroupName name() {
    String last = predecessor.name().value();
    Matcher numbered = NUMBERED.matcher(last);
    String stem = numbered.matches() ? numbered.group(1) : last;
    String suffix =
        "_NEXT"
            + (!numbered.matches()
                ? ""
                : numbered.group(2).isEmpty() ? 2 : Integer.parseInt(numbered.group(2)) + 1);
    return new GroupName(
        StringUtils.left(stem, GroupName.MAX_CHARACTERS - suffix.length()) + suffix);
  }

  private String alias() {
    return name().lowerCase() + "_source";
  }

  private boolean hasBegun() throws IOException {
    return isOf(admin.home(), name(), spec.replicat());
  }

  private String parameterText() throws IOException {
    String text = String.join("\n", TextInput.lines(predecessor.parameterPath(admin.home())));
    return "%s\nEXTRACT %s\nUSERIDALIAS %s\n%s\n"
        .formatted(
            heading(spec.replicat()),
            name(),
            alias(),
            OWN_LINES
                .matcher(text.replaceFirst("^-- Goes on from the new primary.*\\R", ""))
                .replaceAll(""));
  }

  /** Says which readers will follow, or why they cannot. Returns whether they will. */
  boolean check(List<TableMap.Route> copied, Findings findings) throws IOException {
    String readers = Listing.of(readers(Upstream.inHome(admin.home(), spec.trail())));
    try {
      requireFit(copied);
      findings.note(
          Code.LOAD_EVENT,
          "%s will go on from the target, through a new EXTRACT %s.".formatted(readers, name()));
      return true;
    } catch (Fault obstacle) {
      findings.warning(
          Code.LEFT_BEHIND,
          "%s cannot go on from the target: %s".formatted(readers, obstacle.problem()),
          "They stay on the source, and get the application's changes only while the link back brings them there.");
      return false;
    }
  }

  private void requireFit(List<TableMap.Route> copied) throws IOException {
    Home home = admin.home();
    if (!hasBegun()
        && (admin.groups().find(name()) != null || Files.exists(home.parameterPath(name())))) {
      throw new Fault(
          Code.GROUP_EXISTS, "their Extract would be " + name() + ", which exists already.", "");
    }
    Path draft = home.resolve("dirtmp/" + name().lowerCase() + ".prm");
    ExtractParameters old = predecessor.extractParameters(home);
    ExtractParameters parameters;
    try {
      DurableFiles.publish(draft, parameterText().getBytes(UTF_8), DurableFiles.OWNER_ONLY);
      parameters = ExtractParameters.read(home.parameterFile(draft), name().value());
    } finally {
      Files.deleteIfExists(draft);
    }
    if (!rest(parameters).equals(rest(old))) {
      throw new Fault(
          Code.BAD_PARAMETER,
          "the login of " + predecessor.title() + " does not stand on a line of its own.",
          "");
    }
    Set<TableName> same =
        copied.stream()
            .filter(route -> route.source().equals(route.target()))
            .map(TableMap.Route::source)
            .collect(toSet());
    Selection there = new Selection(old, spec.target().database(), spec.ownSchema());
    List<TableName> missing =
        capturedTables().stream()
            .map(CapturedTable::definition)
            .filter(
                table ->
                    table.lineage().stream().noneMatch(same::contains)
                        || !there.takes(table.lineage()))
            .map(TableDefinition::name)
            .toList();
    if (!missing.isEmpty()) {
      throw new Fault(
          Code.TABLE_UNKNOWN,
          "it has no plain copy of " + Listing.of(missing) + " under the same name.",
          "");
    }
    Findings source = new Findings();
    Admin.on(
        spec.target(),
        "check the target as a source",
        connection -> {
          new SourceCheck(home, name(), parameters, spec.target(), source).run(connection);
          return true;
        });
    for (Fault error : source.errors()) {
      if (error.code() != Code.NO_REPLICA_IDENTITY) {
        throw error;
      }
    }
  }

  private static List<String> rest(ExtractParameters parameters) {
    return parameters.common().transcript().statements().stream()
        .filter(statement -> !OWN_LINES.matcher(statement).lookingAt())
        .toList();
  }

  private List<CapturedTable> capturedTables() throws IOException {
    ExtractParameters parameters = predecessor.extractParameters(admin.home());
    Selection selection = new Selection(parameters, spec.source().database(), spec.ownSchema());
    return Admin.on(
        spec.source(),
        "read the source's tables",
        connection ->
            CapturedTables.of(connection, spec.source(), selection, parameters.publications(), true)
                .tables());
  }

  /** Creates its parameter file, its login and its slot. */
  void setUp() throws IOException {
    Home home = admin.home();
    DurableFiles.publish(
        home.parameterPath(name()),
        parameterText().getBytes(UTF_8),
        PosixFilePermissions.asFileAttribute(
            Files.getPosixFilePermissions(predecessor.parameterPath(home))));
    admin
        .credentials()
        .put(
            spec.target().url(),
            null,
            Logins.passwordSourceOf(spec.target()),
            alias(),
            Login.DEFAULT_DOMAIN,
            true);
    for (CapturedTable table : capturedTables()) {
      if (table.definition().identity() == ReplicaIdentity.FULL) {
        admin
            .as(spec.target())
            .trandata()
            .add(
                Words.whole(table.definition().name().sql(), Words::tablePattern),
                true,
                unused -> {});
      }
    }
    try (ExclusiveLock lock = admin.groups().lock(name())) {
      new Registrar(home, name(), spec.target(), admin.notices())
          .registerAfter(
              requireNonNull(Registration.read(home, predecessor.name())),
              ExtractParameters.read(
                  home.parameterFile(home.parameterPath(name())), name().value()));
    }
  }

  /**
   * Removes one that has not taken the trails over. The parameter file goes last, since it shows
   * what is left.
   */
  void remove() throws IOException {
    if (hasBegun() && admin.groups().find(name()) == null) {
      admin.as(spec.target()).extracts().unregister(name(), null);
      admin.credentials().deleteIfPresent(alias());
      DurableFiles.delete(admin.home().parameterPath(name()));
    }
  }

  void beginAt(Lsn targetLsn) throws IOException {
    if (hasBegun()) {
      requireNonNull(Registration.read(admin.home(), name()))
          .takenOverAt(targetLsn)
          .save(admin.home(), name());
    }
  }

  /**
   * Stops the predecessor, takes its trails and starts. {@code hasEchoes} says that the link back
   * has run already.
   */
  void takeOver(boolean hasEchoes) throws IOException {
    if (!hasBegun()) {
      return;
    }
    if (!predecessor.outputs().isEmpty()) {
      new Launcher(admin.home()).end(predecessor.name(), false);
      admin.groups().change(GroupKind.EXTRACT, predecessor.name(), this::takeTrails);
      admin.tell(
          hasEchoes ? Code.LEFT_BEHIND : Code.LOAD_EVENT,
          "EXTRACT %s writes the trails of %s now, from the target."
                  .formatted(name(), predecessor.title())
              + (hasEchoes
                  ? " The link back was started before that, so their readers may get its changes twice: VERIFY them."
                  : ""));
    }
    admin.processes().start(admin.groups().require(GroupKind.EXTRACT, name()), null);
    try {
      admin.extracts().unregister(predecessor.name(), null);
    } catch (Fault fault) {
      admin.tell(
          Code.LEFT_BEHIND,
          "%s So the old slot still keeps WAL. DELETE %s removes it."
              .formatted(fault.problem(), predecessor.title()));
    }
  }

  /** Returns the predecessor without its trails. */
  private Group takeTrails(Group old) throws IOException {
    Home home = admin.home();
    try (ExclusiveLock lock = admin.groups().lock(name())) {
      Registration registration = requireNonNull(Registration.read(home, name()));
      if (!registration.started()) {
        DurableFiles.publish(
            Registration.checkpointFile(home, name()),
            Files.readAllBytes(Registration.checkpointFile(home, old.name())));
        StartPoint opening =
            StartPoint.at(requireNonNull(requireNonNull(registration.succession()).takenAt()));
        admin
            .groups()
            .save(
                new Group(
                    name(),
                    UUID.randomUUID(),
                    Instant.now(),
                    "Goes on from " + old.title(),
                    null,
                    new Role.Capture(),
                    old.outputs(),
                    opening,
                    null));
      }
    }
    return old.withOutputs(List.of());
  }
}
