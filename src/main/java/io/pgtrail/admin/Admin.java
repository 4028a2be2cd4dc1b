package io.pgtrail.admin;

import io.pgtrail.admin.monitor.Monitor;
import io.pgtrail.admin.pipeline.CutoverAdmin;
import io.pgtrail.admin.pipeline.MigrationAdmin;
import io.pgtrail.admin.pipeline.PipelineRequest;
import io.pgtrail.admin.pipeline.PipelineSetup;
import io.pgtrail.admin.setup.CheckAdmin;
import io.pgtrail.admin.setup.CredentialAdmin;
import io.pgtrail.admin.setup.DdlAdmin;
import io.pgtrail.admin.setup.ExtractAdmin;
import io.pgtrail.admin.setup.HomeFiles;
import io.pgtrail.admin.setup.ParameterEditor;
import io.pgtrail.admin.setup.PositionAdmin;
import io.pgtrail.admin.setup.ReplicatAdmin;
import io.pgtrail.admin.setup.TrailAdmin;
import io.pgtrail.admin.setup.TrandataAdmin;
import io.pgtrail.config.Login;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Notices;
import io.pgtrail.postgres.ConnectionPools;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.pump.Pairing;
import io.pgtrail.runtime.Release;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.log.Diagnostics;
import io.pgtrail.runtime.security.CredentialStore;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.runtime.security.Users;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;

/**
 * One operator's session with a home: it knows the DBLOGIN, and hands out the operations. It holds
 * no connection between them, so a shell that is left open does not block the server.
 */
public final class Admin {
  /** Work on a database. */
  @FunctionalInterface
  public interface DatabaseWork<T> {
    T run(Connection connection) throws SQLException, IOException;
  }

  private static final Logger LOG = Diagnostics.logger(Admin.class);

  private final Home home;
  private final Notices notices;
  private @Nullable Endpoint login;

  public Admin(Home home, Notices notices) {
    this.home = home;
    this.notices = notices;
  }

  public Home home() {
    return home;
  }

  public Notices notices() {
    return notices;
  }

  public void tell(Code code, String text) {
    notices.tell(code, text);
  }

  public Groups groups() {
    return new Groups(home);
  }

  public CredentialAdmin credentials() {
    return new CredentialAdmin(home, new CredentialStore(home));
  }

  public TrandataAdmin trandata() {
    return new TrandataAdmin(this);
  }

  public ExtractAdmin extracts() {
    return new ExtractAdmin(this, home, groups());
  }

  public ReplicatAdmin replicats() {
    return new ReplicatAdmin(this, home, groups());
  }

  public ProcessAdmin processes() {
    return new ProcessAdmin(this, home);
  }

  public TrailAdmin trails() {
    return new TrailAdmin(home, groups());
  }

  public PositionAdmin positions() {
    return new PositionAdmin(this, home, groups());
  }

  public CheckAdmin checks() {
    return new CheckAdmin(this, home);
  }

  /** {@code source} is null to use the login of the Extract that feeds the Replicat. */
  public MigrationAdmin migration(Group replicat, @Nullable Login source) {
    return new MigrationAdmin(this, replicat, source);
  }

  public CutoverAdmin cutover(Group replicat, @Nullable Login source) {
    return new CutoverAdmin(this, replicat, source);
  }

  public PipelineSetup replicate(String name, PipelineRequest request) throws IOException {
    return new PipelineSetup(this, name, request);
  }

  /** Returns another session that is logged in to this endpoint. */
  public Admin as(Endpoint endpoint) {
    Admin other = new Admin(home, notices);
    other.login =
        endpoint.store() != null || endpoint.properties().containsKey("password")
            ? endpoint
            : Endpoint.parse(endpoint.url(), null, home.environment());
    return other;
  }

  public DdlAdmin ddl() {
    return new DdlAdmin(this, home);
  }

  public HomeFiles files() {
    return new HomeFiles(this, home);
  }

  public ParameterEditor editor(String name) throws IOException {
    return new ParameterEditor(this, name);
  }

  public Users users() {
    return new Users(home);
  }

  public Pairing pairing() {
    return new Pairing(home);
  }

  /** Returns the versions of pgtrail, Java, the system and, after a DBLOGIN, the server. */
  public Map<String, String> versions() throws IOException {
    Map<String, String> versions = new LinkedHashMap<>();
    versions.put("pgtrail", Release.version());
    versions.put("Java", Runtime.version().toString());
    versions.put(
        "Operating System",
        "%s %s, %s"
            .formatted(
                System.getProperty("os.name"),
                System.getProperty("os.version"),
                System.getProperty("os.arch")));
    if (login != null) {
      versions.put(
          "Database",
          on(
              login,
              "read the server's version",
              connection -> Sql.string(connection, "SELECT version()")));
    }
    return versions;
  }

  public Monitor monitor() {
    return new Monitor(this, home);
  }

  /** Returns each directory, and whether it had to be made. */
  public Map<String, Boolean> createSubdirectories() throws IOException {
    Map<String, Boolean> made = new LinkedHashMap<>();
    for (String name : Home.SUBDIRECTORIES) {
      made.put(home.resolve(name).toString(), !Files.isDirectory(home.resolve(name)));
      DurableFiles.createDirectories(home.resolve(name));
    }
    return made;
  }

  /** A failed login ends the one before it, or later commands would act on the wrong database. */
  public void logIn(Login given) throws IOException {
    logOut();
    Endpoint endpoint = Logins.resolve(home, given);
    Connections.close(Connections.open(endpoint, "shell"));
    login = endpoint;
  }

  public void logOut() {
    login = null;
  }

  public @Nullable Endpoint login() {
    return login;
  }

  public Endpoint requireLogin() {
    if (login == null) {
      throw new Fault(
          Code.NO_LOGIN,
          "This command works on a database, and there is no login.",
          "Run DBLOGIN USERIDALIAS and an alias first.");
    }
    return login;
  }

  /** Runs short work on a borrowed connection. {@code doing} completes "Could not ...". */
  public static <T> T on(Endpoint endpoint, String doing, DatabaseWork<T> work) throws IOException {
    try (ConnectionPools.Lease lease = ConnectionPools.borrow(endpoint, "shell")) {
      LOG.debug("Connected as {} to {}", endpoint, doing);
      return work.run(lease.connection());
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, doing);
    }
  }

  /** The caller holds the group's lock. */
  public void requireNew(GroupName name) throws IOException {
    Group existing = groups().find(name);
    if (existing != null) {
      throw new Fault(
          Code.GROUP_EXISTS,
          existing.title() + " exists already.",
          "Choose another name, or DELETE " + existing.title() + " first.");
    }
    if (Set.of("MGR", "MANAGER", "ALL", "ER", "EXTRACT", "REPLICAT", "GLOBALS")
        .contains(name.value())) {
      throw new Fault(
          Code.BAD_COMMAND,
          name + " is a word of the command language.",
          "Choose another name for the group.");
    }
  }
}
