package io.pgtrail.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.jr.ob.JSON;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.disk.Json;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.RecordComponent;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.eclipse.jetty.http.HttpCookie;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.jspecify.annotations.Nullable;

/** An HTTP request and its response. */
final class Exchange {
  static final int MAX_BODY_BYTES = 1 << 20;
  static final String JSON = "application/json";

  /** The body of every error response. */
  public record Failure(String code, String problem, String remedy) {
    static Failure of(Fault fault) {
      return new Failure(fault.code().id(), fault.problem(), fault.remedy());
    }
  }

  private final Request request;
  private final Response response;
  private byte[] bytes = {};

  Exchange(Request request, Response response) {
    this.request = request;
    this.response = response;
  }

  String method() {
    return request.getMethod();
  }

  String path() {
    return Request.getPathInContext(request);
  }

  @Nullable String header(String name) {
    return request.getHeaders().get(name);
  }

  String client() {
    return Request.getRemoteAddr(request);
  }

  /** The name includes the port, since browsers share cookies among the Managers of one host. */
  private String cookieName() {
    return "__Host-pgtrail-" + Request.getLocalPort(request);
  }

  @Nullable String cookie() {
    return Request.getCookies(request).stream()
        .filter(cookie -> cookie.getName().equals(cookieName()))
        .map(HttpCookie::getValue)
        .findFirst()
        .orElse(null);
  }

  void setCookie(String value) {
    setHeader(
        "Set-Cookie", cookieName() + "=" + value + "; Path=/; Secure; HttpOnly; SameSite=Strict");
  }

  void setHeader(String name, String value) {
    response.getHeaders().put(name, value);
  }

  void setStatus(int status) {
    response.setStatus(status);
  }

  /**
   * The body is read even if the request will be refused, or the connection could not be reused.
   */
  void readBody() throws IOException {
    if (request.getLength() > MAX_BODY_BYTES) {
      throw tooLarge();
    }
    bytes = Request.asInputStream(request).readNBytes(MAX_BODY_BYTES + 1);
    if (bytes.length > MAX_BODY_BYTES) {
      throw tooLarge();
    }
  }

  /**
   * Prevents cross-site request forgery: a form cannot send JSON, another site's script needs a
   * CORS preflight for it, and browsers name the origin.
   */
  void requireSameSite() {
    String origin = header("Origin");
    if (!Set.of("same-origin", "none")
            .contains(requireNonNullElse(header("Sec-Fetch-Site"), "none"))
        || (origin != null && !origin.equals("https://" + header("Host")))) {
      throw new HttpFault(
          403, Code.NOT_ALLOWED, "The request comes from another site.", "Use the console itself.");
    }
    if (!requireNonNullElse(header("Content-Type"), "").startsWith(JSON)) {
      throw new HttpFault(
          415,
          Code.BAD_COMMAND,
          "The request does not say that it is JSON.",
          "Add Content-Type: " + JSON + ".");
    }
  }

  <T extends Record> T body(Class<T> type) {
    try {
      T body = Json.parse(bytes, type);
      for (RecordComponent field : type.getRecordComponents()) {
        Object value = field.getAccessor().invoke(body);
        if ((value == null && !OpenApi.isNullable(field))
            || (value instanceof List<?> list && list.stream().anyMatch(Objects::isNull))) {
          throw malformed("It lacks " + field.getName() + ".");
        }
      }
      return body;
    } catch (IOException | IllegalArgumentException | ReflectiveOperationException e) {
      // The parser's message is left out, because it quotes the body, which may hold a password.
      throw malformed("It is not the JSON that this route takes.");
    }
  }

  private static HttpFault malformed(String why) {
    return new HttpFault(
        400, Code.BAD_COMMAND, "The body cannot be used. " + why, "See /api/v1/openapi.json.");
  }

  private HttpFault tooLarge() {
    setHeader("Connection", "close");
    return new HttpFault(
        413,
        Code.BAD_COMMAND,
        "The body is over the limit of " + (MAX_BODY_BYTES >> 20) + " MB.",
        "Send less.");
  }

  void send(String type, byte[] content) throws IOException {
    setHeader("Content-Type", type);
    Content.Sink.write(response, true, ByteBuffer.wrap(content));
  }

  void sendJson(Object value) throws IOException {
    send(JSON, Json.line(value).getBytes(UTF_8));
  }

  OutputStream stream(String type) {
    setHeader("Content-Type", type);
    return Content.Sink.asOutputStream(response);
  }

  void fail(Fault fault) throws IOException {
    if (!response.isCommitted()) {
      setStatus(HttpFault.statusOf(fault));
      sendJson(Failure.of(fault));
    }
  }
}
