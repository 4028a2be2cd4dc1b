package io.pgtrail.extract.publication;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.extract.KnownTables;
import io.pgtrail.extract.Registration;
import io.pgtrail.extract.SourceHistory;
import io.pgtrail.extract.ddl.DdlCapture;
import io.pgtrail.mapping.RenameGuard;
import io.pgtrail.mapping.Selection;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.Outage;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Primary;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps what the source publishes in step with TABLE, and says where it is not.
 *
 * <p>Each table joins or leaves in a transaction of its own, and the source's catalog is the record
 * of it, so a crash leaves nothing but work for the next round. One thread at a time reconciles.
 */
public final class Coverage {
  /** The occasion of a reconciliation, which decides whether a finding is an error or a warning. */
  public enum Occasion {
    REGISTER,
    FIRST_START,
    START,
    RUNNING;

    /**
     * During set-up the operator is watching, so a table that cannot be captured is refused and not
     * merely logged.
     */
    boolean isSetUp() {
      return this == REGISTER || this == FIRST_START;
    }
  }

  private final GroupName group;
  private final Endpoint endpoint;
  private final List<String> namedPublications;
  private final Registration registration;
  private final Notices notices;
  private final Selection selection;
  private final OwnPublications own;
  private final KnownTables known;
  private final RenameGuard renames;
  private final ExtractParameters parameters;
  private final String ownSchema;
  private final Path ddlScript;
  private @Nullable Lsn walEndAtStart;

  /** Any seed that has been asked for lies before this LSN. */
  private @Nullable Lsn seededBefore;

  private volatile boolean knowsAllObjects = true;
  private volatile List<String> warnings = List.of();

  public Coverage(
      Home home,
      GroupName group,
      Endpoint endpoint,
      ExtractParameters parameters,
      Registration registration,
      Notices notices)
      throws IOException {
    this.group = group;
    this.endpoint = endpoint;
    this.namedPublications = parameters.publications();
    this.registration = registration;
    this.notices = notices;
    this.selection =
        new Selection(parameters, registration.source().database(), home.globals().schema());
    this.own = new OwnPublications(registration, endpoint);
    this.known = KnownTables.load(home, group);
    this.renames = new RenameGuard(home, group);
    this.parameters = parameters;
    this.ownSchema = home.globals().schema();
    this.ddlScript = DdlCapture.scriptFile(home, group);
  }

  public Selection selection() {
    return selection;
  }

  public RenameGuard renames() {
    return renames;
  }

  public KnownTables known() {
    return known;
  }

  public void trailReached(Lsn lsn, boolean knowsAll) {
    knowsAllObjects = knowsAll;
    known.trailReached(lsn);
  }

  /** Has the source log all its objects, which later DDL is compared with. The slot must exist. */
  public void seed(Connection connection) throws SQLException, IOException {
    seed(connection, "0");
  }

  private synchronized void seed(Connection connection, String lockTimeout)
      throws SQLException, IOException {
    if (parameters.common().ddl().isOn()) {
      Primary.perform(
          connection,
          endpoint,
          primary -> {
            new DdlCapture(primary, endpoint, ownSchema).seed(lockTimeout);
            seededBefore = Slot.walEnd(primary);
          });
    }
  }

  /** Returns the last reconciliation's warnings about what is not captured. */
  public List<String> warnings() {
    return warnings;
  }

  /** Brings the publications in step with TABLE, and returns those to decode. */
  public synchronized List<String> reconcile(Connection connection, Occasion occasion)
      throws SQLException, IOException {
    List<String> publications = publications(connection);
    String ddlObstacle = reconcileDdlCapture(connection, occasion, publications);
    // All three lists come from one snapshot, or a table created in between would be in one and
    // missing from another.
    CatalogSnapshot snapshot =
        Sql.inTransaction(
            connection,
            () -> {
              Sql.execute(connection, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
              return new CatalogSnapshot(
                  new TableSurvey(
                      SourceTable.all(connection),
                      selection,
                      registration.source().database(),
                      renames::hasKnown),
                  own.members(connection),
                  namedPublications.isEmpty()
                      ? Map.of()
                      : NamedPublications.members(connection, publications));
            });
    TableSurvey survey = snapshot.survey();
    List<SourceTable> captured =
        namedPublications.isEmpty()
            ? survey.withIdentity(survey.selected())
            : survey.publishedBy(publications, snapshot.named());
    List<String> found = new ArrayList<>(Stream.ofNullable(ddlObstacle).toList());
    survey.findings().forEach(finding -> found.add(warningUnlessFatal(finding, occasion)));
    Lsn walEnd = Slot.walEnd(connection);
    List<SourceTable> newcomers = known.update(captured, walEnd);
    renames.survey(survey.selected(), walEnd, selection::guardedInAnyTrail);
    walEndAtStart = requireNonNullElse(walEndAtStart, walEnd);
    if (namedPublications.isEmpty()) {
      List<SourceTable> joining =
          captured.stream().filter(table -> !snapshot.own().containsKey(table.oid())).toList();
      try {
        if (!joining.isEmpty()) {
          Primary.perform(
              connection, endpoint, primary -> join(primary, joining, survey, occasion, found));
        }
      } catch (Outage noPrimary) {
        if (occasion.isSetUp() || !Primary.isStandby(connection)) {
          throw noPrimary;
        }
        found.add("Not published yet: " + TableSurvey.list(joining) + ". " + noPrimary.problem());
      }
    } else if (!occasion.isSetUp()) {
      tellJoinedNamed(newcomers, snapshot.named());
    }
    // A table that leaves the publication needs a load to come back. So none leaves until capture
    // has worked with these parameters, in case they are a mistake.
    if (known.hasTrailReached(walEndAtStart)) {
      leave(connection, snapshot, found);
    }
    found.stream()
        .filter(warning -> !warnings.contains(warning))
        .forEach(warning -> notices.tell(Code.TABLE_NOT_CAPTURED, warning));
    warnings = found;
    // Beside named publications, our first one is decoded too. It has the DDL log, and any tables
    // that were captured before publication_names was set.
    return namedPublications.isEmpty() || !parameters.common().ddl().isOn()
        ? publications
        : Stream.concat(publications.stream(), Stream.of(registration.publications().get(0)))
            .toList();
  }

  /**
   * Installs or removes DDL capture at a start, as the parameters say. For a running group it
   * changes nothing, and returns the reason why DDL is not captured, if there is one.
   */
  private @Nullable String reconcileDdlCapture(
      Connection connection, Occasion occasion, List<String> publications)
      throws SQLException, IOException {
    DdlCapture capture = new DdlCapture(connection, endpoint, ownSchema);
    boolean isOn = parameters.common().ddl().isOn();
    if (occasion == Occasion.RUNNING) {
      String obstacle = isOn ? capture.obstacle(registration) : null;
      if (obstacle == null
          && known.hasTrailReached(requireNonNullElse(seededBefore, requireNonNull(walEndAtStart)))
          && !knowsAllObjects
          && !capture.standing().old()) {
        seedUnlessLocked(connection);
      }
      return obstacle;
    }
    boolean hasBeenServed =
        capture
            .standing()
            .subscribers()
            .contains(new DdlCapture.Subscriber(registration.slot(), true));
    if (isOn || capture.serves(registration)) {
      Primary.perform(
          connection,
          endpoint,
          primary -> {
            DdlCapture writable = new DdlCapture(primary, endpoint, ownSchema);
            if (isOn) {
              List<String> named = namedPublications.isEmpty() ? List.of() : publications;
              writable.subscribe(registration, parameters, named, ddlScript, notices);
            } else {
              writable.unsubscribe(registration);
            }
          });
    }
    if (occasion != Occasion.REGISTER && !hasBeenServed) {
      seed(connection);
    }
    return null;
  }

  /**
   * A query that waits for a lock keeps its snapshot, which would hold up CREATE INDEX
   * CONCURRENTLY. The next check tries again.
   */
  private void seedUnlessLocked(Connection connection) throws SQLException, IOException {
    try {
      seed(connection, "200ms");
    } catch (SQLException e) {
      if (!SqlFaults.is(e, SqlFaults.LOCK_TIMEOUT)) {
        throw e;
      }
    }
  }

  private record CatalogSnapshot(
      TableSurvey survey, Map<Integer, String> own, Map<Integer, NamedPublications.Member> named) {}

  private List<String> publications(Connection connection) throws SQLException {
    if (!namedPublications.isEmpty()) {
      return NamedPublications.resolve(connection, endpoint, namedPublications);
    }
    if (registration.publications().isEmpty()) {
      throw new Fault(
          Code.REGISTRATION,
          "EXTRACT "
              + group
              + " was registered without publications of its own, and its parameter file names none.",
          "Put publication_names back. Or run "
              + OwnPublications.grant(endpoint)
              + " and set the Extract up anew.");
    }
    try {
      return NamedPublications.resolve(connection, endpoint, registration.publications());
    } catch (Fault missing) {
      throw new Fault(
          missing.code(),
          missing.problem() + " It is the Extract's own, and somebody has dropped it.",
          SourceHistory.reset(group));
    }
  }

  /**
   * Throws a fatal finding, and returns the text of any other. A running group stops only if a
   * table that TABLE names exactly is not published, since its changes would be lost unnoticed.
   */
  private String warningUnlessFatal(TableSurvey.Finding finding, Occasion occasion) {
    Code code = finding.fault().code();
    boolean fatal =
        finding.named()
            ? occasion != Occasion.RUNNING || code == Code.TABLE_NOT_PUBLISHED
            : (occasion == Occasion.REGISTER
                    || (occasion.isSetUp() && !parameters.common().ddl().isOn()))
                && (code == Code.NO_REPLICA_IDENTITY
                    || code == Code.RIGHT_MISSING
                    || code == Code.BLOCKED);
    if (fatal) {
      throw finding.fault();
    }
    return finding.fault().problem() + " " + finding.fault().remedy();
  }

  private void join(
      Connection connection,
      List<SourceTable> tables,
      TableSurvey survey,
      Occasion occasion,
      List<String> found)
      throws SQLException {
    List<SourceTable> joined = new ArrayList<>();
    List<SourceTable> filled = new ArrayList<>();
    for (SourceTable table : tables) {
      try {
        if (occasion == Occasion.REGISTER) {
          own.addBeforeSlot(connection, table);
        } else if (own.addWhileCapturing(connection, table, occasion != Occasion.FIRST_START)) {
          filled.add(table);
        }
        joined.add(table);
      } catch (Fault fault) {
        found.add(
            warningUnlessFatal(new TableSurvey.Finding(fault, survey.isNamed(table)), occasion));
      } catch (SQLException e) {
        requireGoneMeanwhile(e);
      }
    }
    if (!joined.isEmpty()) {
      notices.tell(Code.TABLE_JOINED, "Now published: " + TableSurvey.list(joined) + ".");
    }
    if (!filled.isEmpty()) {
      notices.tell(
          Code.TABLE_JOINED_LATE,
          "Capture begins only now for "
              + TableSurvey.list(filled)
              + ", so the rows there are not in the trail. "
              + (occasion == Occasion.FIRST_START
                  ? "Changes since REGISTER are not either: the target needs them as they are now."
                  : "The trail marks them as needing a load."));
    }
  }

  private void tellJoinedNamed(
      List<SourceTable> newcomers, Map<Integer, NamedPublications.Member> members) {
    List<SourceTable> listed =
        newcomers.stream()
            .filter(table -> members.containsKey(table.oid()) && members.get(table.oid()).listed())
            .toList();
    if (!listed.isEmpty()) {
      notices.tell(
          Code.TABLE_JOINED_LATE,
          "New to the capture: "
              + TableSurvey.list(listed)
              + ". Rows from before a table was both in the publication and in TABLE are not in the trail.");
    }
  }

  private void leave(Connection connection, CatalogSnapshot snapshot, List<String> found)
      throws SQLException, IOException {
    Set<Integer> wanted =
        namedPublications.isEmpty()
            ? snapshot.survey().selected().stream().map(SourceTable::oid).collect(toSet())
            : Set.of();
    for (SourceTable table : snapshot.survey().all()) {
      String publication = snapshot.own().get(table.oid());
      if (publication != null
          && !wanted.contains(table.oid())
          && !table.name().equals(DdlCapture.log(ownSchema))) {
        try {
          Primary.perform(connection, endpoint, primary -> own.remove(primary, table, publication));
          notices.tell(
              Code.TABLE_JOINED,
              "No longer in the Extract's own publications: " + table.name() + ".");
        } catch (Fault fault) {
          found.add(fault.problem() + " " + fault.remedy());
        } catch (SQLException e) {
          requireGoneMeanwhile(e);
        }
      }
    }
  }

  /**
   * Ignores the failure if the table was dropped, renamed or published since the survey. The next
   * reconciliation sees its new state.
   */
  private static void requireGoneMeanwhile(SQLException failure) throws SQLException {
    if (!Set.of(SqlFaults.UNDEFINED_TABLE, SqlFaults.UNDEFINED_OBJECT, "3F000", "42710")
        .contains(SqlFaults.state(failure))) {
      throw failure;
    }
  }
}
