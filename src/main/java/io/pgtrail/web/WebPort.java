package io.pgtrail.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.monitor.Readings;
import io.pgtrail.command.job.Jobs;
import io.pgtrail.config.WebRule;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.log.Log;
import io.pgtrail.runtime.security.Tls;
import io.pgtrail.runtime.security.Users;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;

/**
 * Serves WEBPORT: the API and the console, over HTTPS. Authentication, roles and auditing are
 * enforced here, so that no route can omit them.
 */
final class WebPort implements ManagerPorts.Served {
  private static final Pattern ASSET = Pattern.compile("/([a-z-]+\\.(html|css|js|svg))");
  private static final Map<String, String> TYPES =
      Map.of(
          "html", "text/html", "css", "text/css", "js", "text/javascript", "svg", "image/svg+xml");

  private final Log audit;
  private final Authenticator authenticator;
  private final Readings readings;
  private final LastHour lastHour;
  private final List<Route> routes = new ArrayList<>();
  private final HttpListener port;

  WebPort(GroupRun run, WebRule rule, Jobs jobs) throws IOException {
    Home home = run.home();
    audit = new Log(home, "WEB");
    Admin admin =
        new Admin(
            home,
            (code, text) -> {
              // Errors stay out of ggserr.log, where monitors would take them for a group's abend.
              if (code.severity() != Code.Severity.ERROR) {
                audit.tell(code, text);
              }
            });
    Tls.Identity identity =
        rule.certificate() == null
            ? admin.pairing().identity()
            : Tls.Identity.read(
                home.resolve(rule.certificate()), home.resolve(requireNonNull(rule.key())));
    if (rule.certificate() == null) {
      DurableFiles.publish(
          home.resolve("dircrd/manager.pem"), identity.certificateInPem().getBytes(UTF_8));
    }
    SSLContext tls = Tls.serverContext(identity);
    authenticator = new Authenticator(admin.users(), audit);
    readings = new Readings(admin, null);
    lastHour = new LastHour(readings);
    PipelineRoutes pipelines = new PipelineRoutes(admin, jobs);
    routes.addAll(new SessionRoutes(home, authenticator, rule.deployment()).routes());
    routes.addAll(WatchRoutes.of(admin, readings, lastHour, pipelines));
    routes.addAll(pipelines.routes());
    routes.add(
        Route.of(
            "GET /openapi.json",
            Users.Role.VIEWER,
            "This description.",
            Object.class,
            call -> OpenApi.of(routes)));
    try {
      port = new HttpListener(rule.listening(), tls, run.notices(), this::answer);
    } catch (Fault taken) {
      lastHour.close();
      readings.close();
      throw taken;
    }
    String where =
        "The console is at https://%s/. Its certificate has the SHA-256 fingerprint %s."
            .formatted(rule.listening(), Tls.digest(identity.certificate()));
    String hint = admin.users().all().isEmpty() ? " Nobody can log in before an ADD USER." : "";
    run.notices().tell(Code.PROCESS_EVENT, where + hint);
  }

  private void answer(Exchange exchange) throws IOException {
    if (!exchange.path().startsWith(Route.ROOT)) {
      sendAsset(exchange);
      return;
    }
    boolean isReading = exchange.method().equals("GET");
    Route route =
        routes.stream().filter(each -> each.match(exchange) != null).findFirst().orElse(null);
    Authenticator.WebSession session =
        route != null && route.role() == null ? null : authenticator.authenticate(exchange);
    if (route == null) {
      throw notFound();
    }
    if (!isReading) {
      exchange.requireSameSite();
    }
    Route.Call call = new Route.Call(exchange, requireNonNull(route.match(exchange)), session);
    if (route.role() == Users.Role.OPERATOR) {
      call.remoteUser().requireOperator("this");
      // The request is logged before it runs, so that one which never returns is audited too.
      if (!isReading && !route.path().endsWith("/check")) {
        audit.tell(
            Code.COMMAND_RUN,
            call.remoteUser() + " ran: " + exchange.method() + " " + exchange.path());
      }
    }
    Object result = route.action().run(call);
    if (result != null) {
      exchange.sendJson(result);
    }
  }

  /** Serves the console's static files, which hold no data and so need no login. */
  private static void sendAsset(Exchange exchange) throws IOException {
    Matcher name = ASSET.matcher(exchange.path().equals("/") ? "/index.html" : exchange.path());
    try (InputStream in =
        name.matches() && exchange.method().equals("GET")
            ? WebPort.class.getResourceAsStream("console/" + name.group(1))
            : null) {
      if (in == null) {
        throw notFound();
      }
      exchange.send(TYPES.get(name.group(2)) + "; charset=utf-8", in.readAllBytes());
    }
  }

  private static HttpFault notFound() {
    return HttpFault.notFound("See " + Route.ROOT + "/openapi.json.");
  }

  @Override
  public void close() {
    port.close();
    lastHour.close();
    readings.close();
  }
}
