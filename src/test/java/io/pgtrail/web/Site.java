package io.pgtrail.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.jr.ob.JSON;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.pump.Pairing;
import io.pgtrail.runtime.security.CredentialStore;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Scratch;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Map;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;

/** A Manager with a web port and two users, and a client that knows its certificate. */
final class Site {
  static final String PASSWORD = "c0nsole-s3cret";
  private static final ObjectMapper JSON = new ObjectMapper();

  final int port = Scratch.freePort();
  final String address = "https://127.0.0.1:" + port;
  private final HttpClient client;

  Site(Installation home, String options) {
    home.write("conf/mgr.prm", "PORT " + Scratch.freePort() + "\nWEBPORT " + port + options + "\n");
    Scratch.unchecked(() -> addUsers(home));
    home.startManager();
    home.awaitMessage("mgr", "The console is at");
    client =
        HttpClient.newBuilder()
            .sslContext(
                Scratch.unchecked(
                    () -> new Pairing(home.home()).trustIn("127.0.0.1", port, null, seen -> true)))
            .build();
  }

  /** As ADD USER stores them, but with few rounds, as it says in each hash how many it has had. */
  private static boolean addUsers(Installation home) throws IOException, GeneralSecurityException {
    byte[] hash =
        SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256")
            .generateSecret(new PBEKeySpec(PASSWORD.toCharArray(), new byte[] {7}, 10, 256))
            .getEncoded();
    new CredentialStore(home.home())
        .update(
            all ->
                Map.of("op", "OPERATOR", "eye", "VIEWER")
                    .forEach(
                        (name, role) ->
                            all.add(
                                new CredentialStore.Credential(
                                    "pgtrail.user",
                                    name,
                                    role,
                                    "PBKDF2WithHmacSHA256$10$07$"
                                        + HexFormat.of().formatHex(hash)))));
    return true;
  }

  /**
   * {@code login} is user:password, a user with the usual password, or null. Headers are names and
   * values in turn.
   */
  HttpResponse<String> send(String login, String methodAndRoute, Object body, String... headers) {
    String[] parts = methodAndRoute.split(" ", 2);
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(address + Route.ROOT + parts[1]))
            .header("Content-Type", Exchange.JSON)
            .method(
                parts[0],
                body == null
                    ? HttpRequest.BodyPublishers.noBody()
                    : HttpRequest.BodyPublishers.ofString(
                        Scratch.unchecked(() -> JSON.writeValueAsString(body))));
    if (login != null) {
      request.header(
          "Authorization",
          "Basic "
              + Base64.getEncoder()
                  .encodeToString(
                      (login.contains(":") ? login : login + ":" + PASSWORD).getBytes(UTF_8)));
    }
    for (int i = 0; i < headers.length; i += 2) {
      request.setHeader(headers[i], headers[i + 1]);
    }
    return Scratch.unchecked(
        () -> client.send(request.build(), HttpResponse.BodyHandlers.ofString()));
  }

  /** An operator's request, which must succeed. */
  JsonNode ask(String methodAndRoute, Object body) {
    HttpResponse<String> response = send("op", methodAndRoute, body);
    assertThat(response.statusCode()).as("%s: %s", methodAndRoute, response.body()).isEqualTo(200);
    return parse(response.body());
  }

  static JsonNode parse(String json) {
    return Scratch.unchecked(() -> JSON.readTree(json));
  }

  /** Sends the head of a request alone, and returns the status line of the answer. */
  String answerToHead(String head) throws IOException {
    try (Socket socket = client.sslContext().getSocketFactory().createSocket("127.0.0.1", port)) {
      socket.getOutputStream().write(head.getBytes(UTF_8));
      return TextInput.reader(socket.getInputStream()).readLine();
    }
  }

  /** {@code .ci/run} has them all, and does not let a test be skipped. */
  static String program(String name) {
    Path path = Path.of("/usr/bin", name);
    if (!Boolean.getBoolean("pgtrail.test.complete")) {
      assumeTrue(Files.isExecutable(path), path + " is installed");
    }
    return path.toString();
  }
}
