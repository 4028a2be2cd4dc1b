package io.pgtrail.command;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.command.output.Output;
import io.pgtrail.command.output.Relay;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.disk.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.net.CookieManager;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** The shell's connection to a Manager's API. */
public final class RemoteHome {
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  private final URI address;
  private final HttpClient client;
  private String title = "";

  public RemoteHome(URI address, SSLContext trust) {
    this.address = address;
    this.client =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .sslContext(trust)
            .connectTimeout(TIMEOUT)
            .cookieHandler(new CookieManager())
            .build();
  }

  public Map<?, ?> logIn(String user, String password, @Nullable String deployment)
      throws IOException {
    Map<String, String> body = new HashMap<>(Map.of("user", user, "password", password));
    if (deployment != null) {
      body.put("deployment", deployment);
    }
    Map<?, ?> answer = ask("POST", "session", body);
    title = user + "@" + address.getAuthority();
    return answer;
  }

  /** Returns the user and the address, as the shell's prompt shows them. */
  String title() {
    return title;
  }

  void logOut() {
    try {
      ask("DELETE", "session", Map.of());
    } catch (IOException | Fault e) {
      // A session that cannot be ended expires on the Manager.
    }
  }

  /** Returns whether the command succeeded. {@code password} answers its password prompt. */
  boolean run(String command, @Nullable String password, Output output) throws IOException {
    Map<String, String> script = new HashMap<>(Map.of("commands", command));
    if (password != null) {
      script.put("password", password);
    }
    Boolean ok = null;
    try (BufferedReader lines = TextInput.reader(send("POST", "commands", script))) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        Relay.Item item = Json.parse(line.getBytes(UTF_8), Relay.Item.class);
        item.repeat(output);
        ok = item.kind() == Relay.Kind.END ? item.ok() : ok;
      }
    } catch (IOException cut) {
      ok = null;
    }
    if (ok == null) {
      throw new Fault(
          Code.MANAGER_UNREACHABLE,
          "The connection to " + address + " ended before the command did.",
          "It may have run: CONNECT again, and look.");
    }
    return ok;
  }

  public Map<?, ?> ask(String method, String route, @Nullable Map<String, String> body)
      throws IOException {
    try (InputStream in = send(method, route, body)) {
      return Json.parse(in.readAllBytes(), Map.class);
    }
  }

  private InputStream send(String method, String route, @Nullable Map<String, String> body)
      throws IOException {
    BodyPublisher content =
        body == null ? BodyPublishers.noBody() : BodyPublishers.ofString(Json.line(body));
    HttpRequest request =
        HttpRequest.newBuilder(address.resolve("/api/v1/" + route))
            .header("Content-Type", "application/json")
            .method(method, content)
            .build();
    HttpResponse<InputStream> response;
    try {
      response = client.send(request, HttpResponse.BodyHandlers.ofInputStream());
    } catch (IOException e) {
      String reason = requireNonNullElse(e.getMessage(), "the connection was refused");
      throw new Fault(
          Code.MANAGER_UNREACHABLE,
          "There is no answer from " + address + ": " + reason + ".",
          "Check that Manager runs there, and its WEBPORT and BINDADDRESS.",
          e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw Fault.of(e);
    }
    if (response.statusCode() == 200) {
      return response.body();
    }
    try (InputStream in = response.body()) {
      String type = response.headers().firstValue("Content-Type").orElse("");
      if (!type.startsWith("application/json")) {
        throw new Fault(
            Code.MANAGER_UNREACHABLE,
            "%s answers with status %s, and not as a Manager does."
                .formatted(address, response.statusCode()),
            "Check the address.");
      }
      Map<?, ?> error = Json.parse(in.readAllBytes(), Map.class);
      throw new Fault(
          Code.of(String.valueOf(error.get("code"))),
          String.valueOf(error.get("problem")),
          String.valueOf(error.get("remedy")));
    }
  }
}
