package io.pgtrail.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static org.apache.commons.lang3.BooleanUtils.isTrue;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.pipeline.NamedPipeline;
import io.pgtrail.admin.pipeline.PipelineChoice;
import io.pgtrail.admin.pipeline.PipelineRemoval;
import io.pgtrail.admin.pipeline.PipelineRequest;
import io.pgtrail.admin.pipeline.PipelineSetup;
import io.pgtrail.admin.pipeline.Upstream;
import io.pgtrail.command.RemoteUser;
import io.pgtrail.command.job.Job;
import io.pgtrail.command.job.Jobs;
import io.pgtrail.command.job.PipelineWork;
import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.security.Users;
import io.pgtrail.runtime.status.Observed;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * The routes of the console's wizard, and of a pipeline's page. A pipeline goes by its Replicat's
 * name.
 */
record PipelineRoutes(Admin admin, Jobs jobs) {
  private static final Pattern ROOT_CERTIFICATE =
      Pattern.compile("(?<=[?&]sslrootcert=)[\\w/.-]+\\.(pem|crt)");

  /**
   * A pipeline as {@code pgtrail replicate} takes it.
   *
   * @param tables null for all, and those that are created later
   * @param addsIdentity consent to REPLICA IDENTITY FULL for tables without a key
   * @param replaces consent to replacing the rows that the target's tables have
   * @param schemas the target's name for some of the source's schemas
   */
  public record Wish(
      String name,
      String source,
      String target,
      @Nullable List<String> tables,
      @Nullable Boolean addsIdentity,
      @Nullable Boolean replaces,
      @Nullable Map<String, String> schemas,
      @Nullable Boolean wholeDatabase,
      @Nullable Boolean createsRoles) {
    @Override
    public String toString() {
      return name;
    }
  }

  /** A set-up that is running, or has failed. */
  public record Setup(String name, Exchange.@Nullable Failure failure, GroupName replicat) {}

  /** A job to begin. The tables are for ADD_TABLES, and the consents for that and SET_UP. */
  public record Order(
      Job.Action action,
      @Nullable List<String> tables,
      @Nullable Boolean addsIdentity,
      @Nullable Boolean replaces) {}

  /**
   * A pipeline's page.
   *
   * @param groups from the source to the Replicat; none once it has been removed
   * @param name null if it was set up by hand
   * @param removal null if there is nothing to remove
   */
  public record Pipeline(
      List<GroupName> groups,
      @Nullable String name,
      @Nullable PipelineRemoval removal,
      List<Job> jobs) {}

  /** The source's tables that a pipeline does not have, and those of them that have no key. */
  public record Candidates(List<TableName> tables, List<TableName> keyless) {}

  List<Route> routes() {
    Users.Role operator = Users.Role.OPERATOR;
    return List.of(
        Route.of(
            "POST /pipelines/check",
            operator,
            "Looks at both servers, and says what a pipeline would be. It changes nothing.",
            Wish.class,
            PipelineSetup.Plan.class,
            (call, wish) -> admin.replicate(wish.name(), request(wish)).plan()),
        Route.of(
            "POST /pipelines",
            operator,
            "Sets it up. Loading and starting go on after the answer, and show in the overview.",
            Wish.class,
            Setup.class,
            this::setUp),
        Route.of(
            "GET /pipelines/{name}",
            Users.Role.VIEWER,
            "The pipeline of this Replicat, and its last jobs. Only an operator gets their output.",
            Pipeline.class,
            this::pipeline),
        Route.of(
            "GET /pipelines/{name}/tables",
            operator,
            "The source's tables that it does not have.",
            Candidates.class,
            this::candidates),
        Route.of(
            "POST /pipelines/{name}/jobs",
            operator,
            "Begins a job, which goes on after the answer.",
            Order.class,
            Job.class,
            this::begin));
  }

  /** Lists the set-ups, but no failed one whose pipeline has since run or been removed. */
  List<Setup> setups() throws IOException {
    List<Setup> setups = new ArrayList<>();
    for (GroupName replicat : jobs.replicats()) {
      NamedPipeline pipeline = NamedPipeline.ofReplicat(admin, replicat);
      for (Job job : jobs.of(replicat)) {
        Job.Failure why = job.failure();
        if (pipeline != null
            && job.action() == Job.Action.SET_UP
            && (job.status() == TaskLog.Status.RUNNING
                || (why != null && !Observed.of(admin.home(), replicat).isAlive()))) {
          setups.add(
              new Setup(
                  pipeline.name(),
                  why == null
                      ? null
                      : new Exchange.Failure(why.code(), why.problem(), why.remedy()),
                  replicat));
        }
      }
    }
    return setups;
  }

  private static List<TablePattern> patterns(@Nullable List<String> tables) {
    return requireNonNullElse(tables, List.<String>of()).stream()
        .map(table -> Words.whole(table, Words::tablePattern))
        .toList();
  }

  private PipelineRequest request(Wish wish) {
    Stream.of(wish.source(), wish.target())
        .forEach(new Confinement(admin.home().root())::requireAddress);
    Map<String, String> schemas = requireNonNullElse(wish.schemas(), Map.of());
    if (schemas.values().stream().anyMatch(StringUtils::isBlank)) {
      throw new Fault(
          Code.BAD_COMMAND,
          "A schema's name on the target is empty.",
          "Leave that schema out to keep its name.");
    }
    return new PipelineRequest(
        anchored(wish.source()),
        anchored(wish.target()),
        new PipelineChoice(
            patterns(wish.tables()),
            schemas,
            isTrue(wish.wholeDatabase()),
            isTrue(wish.createsRoles())),
        new PipelineRequest.Consent(isTrue(wish.addsIdentity()), isTrue(wish.replaces())),
        PipelineRequest.Recovery.NONE,
        PipelineRequest.Mode.CONSOLE);
  }

  /**
   * A certificate's path is relative to the home, which need not be a process's working directory.
   */
  private String anchored(String address) {
    return ROOT_CERTIFICATE
        .matcher(address)
        .replaceAll(
            path ->
                Matcher.quoteReplacement(
                    URLEncoder.encode(admin.home().resolve(path.group()).toString(), UTF_8)
                        .replace("+", "%20")));
  }

  /** Answers once the pipeline exists, or with the reason why it does not. */
  private Setup setUp(Route.Call call, Wish wish) throws IOException {
    PipelineRequest request = request(wish);
    PipelineSetup setup = admin.replicate(wish.name(), request);
    GroupName replicat = setup.pipeline().groups().get(1);
    Setup answer = new Setup(wish.name(), null, replicat);
    if (setup.isSetUp() && setups().contains(new Setup(setup.pipeline().name(), null, replicat))) {
      return answer;
    }
    CompletableFuture<@Nullable Fault> prepared = new CompletableFuture<>();
    RemoteUser user = call.remoteUser();
    jobs.start(
        replicat,
        Job.Action.SET_UP,
        output -> {
          try {
            new PipelineWork(admin.home(), user, replicat, output)
                .setUp(wish.name(), request, () -> prepared.complete(null));
          } catch (IOException | RuntimeException e) {
            prepared.complete(Fault.of(e));
            throw e;
          }
        });
    Fault failure = prepared.join();
    if (failure != null) {
      throw failure;
    }
    return answer;
  }

  private Pipeline pipeline(Route.Call call) throws IOException {
    GroupName name = new GroupName(call.name());
    boolean seesRows = call.remoteUser().user().role() == Users.Role.OPERATOR;
    List<Job> last =
        jobs.of(name).stream().map(job -> seesRows ? job : job.with(List.of())).toList();
    NamedPipeline named = NamedPipeline.ofReplicat(admin, name);
    List<Group> way =
        admin.groups().find(name) == null && (named != null || !last.isEmpty())
            ? List.of()
            : admin.groups().wayTo(admin.groups().require(GroupKind.REPLICAT, name));
    PipelineRemoval removal =
        named != null
            ? PipelineRemoval.of(admin, named)
            : way.isEmpty() ? null : PipelineRemoval.of(admin, way);
    return new Pipeline(
        way.stream().map(Group::name).toList(), named == null ? null : named.name(), removal, last);
  }

  private Candidates candidates(Route.Call call) throws IOException {
    Upstream feed =
        Upstream.inHome(
            admin.home(),
            admin
                .groups()
                .require(GroupKind.REPLICAT, new GroupName(call.name()))
                .inputTrail(admin.home()));
    List<SourceTable> tables =
        feed == null
            ? List.of()
            : Admin.on(
                feed.source(),
                "list the tables",
                connection -> feed.otherTables(connection, admin.home().globals().schema()));
    return new Candidates(
        tables.stream().map(SourceTable::name).toList(),
        tables.stream().filter(table -> !table.hasIdentity()).map(SourceTable::name).toList());
  }

  private Job begin(Route.Call call, Order order) throws IOException {
    GroupName replicat = new GroupName(call.name());
    if (NamedPipeline.ofReplicat(admin, replicat) == null) {
      admin.groups().require(GroupKind.REPLICAT, replicat);
    }
    PipelineWork.Options options =
        new PipelineWork.Options(
            patterns(order.tables()),
            new PipelineRequest.Consent(isTrue(order.addsIdentity()), isTrue(order.replaces())));
    RemoteUser user = call.remoteUser();
    return jobs.start(
        replicat,
        order.action(),
        output ->
            new PipelineWork(admin.home(), user, replicat, output).run(order.action(), options));
  }
}
