package io.pgtrail.web;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.runtime.disk.Json;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Generates the OpenAPI description from the routes and their record types. */
final class OpenApi {
  private final Map<String, Object> schemas = new TreeMap<>();

  private OpenApi() {}

  static Map<String, Object> of(List<Route> routes) {
    OpenApi api = new OpenApi();
    Map<String, Map<String, Object>> paths = new LinkedHashMap<>();
    for (Route route : routes) {
      paths
          .computeIfAbsent(route.path(), path -> new TreeMap<>())
          .put(route.method().toLowerCase(Locale.ROOT), api.operation(route));
    }
    Map<String, Object> security = object("basic", object("type", "http", "scheme", "basic"));
    return object(
        "openapi", "3.1.0",
        "info", object("title", "pgtrail", "version", "1"),
        "servers", List.of(object("url", Route.ROOT)),
        "paths", paths,
        "components", object("schemas", api.schemas, "securitySchemes", security));
  }

  private Map<String, Object> operation(Route route) {
    Object done = content(route.mediaType(), requireNonNullElse(route.result(), String.class));
    Object failed = content(Exchange.JSON, Exchange.Failure.class);
    Map<String, Object> operation = object("summary", route.summary());
    operation.put(
        "security",
        route.role() == null ? List.of() : List.of(object("basic", List.of(route.role()))));
    operation.put(
        "responses",
        object(
            "200",
            object("description", "Done.", "content", done),
            "default",
            object("description", "Refused or failed.", "content", failed)));
    if (route.path().contains("{name}")) {
      Object name =
          object("name", "name", "in", "path", "required", true, "schema", schema(String.class));
      operation.put("parameters", List.of(name));
    }
    if (route.body() != null) {
      operation.put(
          "requestBody", object("required", true, "content", content(Exchange.JSON, route.body())));
    }
    return operation;
  }

  private Map<String, Object> content(String mediaType, Class<?> type) {
    return object(mediaType, object("schema", schema(type)));
  }

  private Map<String, Object> schema(Type type) {
    if (type instanceof ParameterizedType generic) {
      Type[] arguments = generic.getActualTypeArguments();
      return arguments.length == 1
          ? object("type", "array", "items", schema(arguments[0]))
          : object("type", "object", "additionalProperties", schema(arguments[1]));
    }
    Class<?> plain = (Class<?>) type;
    if (plain.isEnum()) {
      return object("type", "string", "enum", List.of(plain.getEnumConstants()));
    }
    if (plain == String.class || Json.isText(plain)) {
      return object("type", "string");
    }
    if (plain.isRecord()) {
      return reference(plain);
    }
    return switch (plain.getSimpleName().toLowerCase(Locale.ROOT)) {
      case "boolean" -> object("type", "boolean");
      case "int", "integer", "long" -> object("type", "integer");
      case "double" -> object("type", "number");
      default -> object();
    };
  }

  private Map<String, Object> reference(Class<?> record) {
    String name = record.getName().substring(record.getPackageName().length() + 1).replace("$", "");
    if (schemas.putIfAbsent(name, "") == null) {
      Map<String, Object> properties = new LinkedHashMap<>();
      List<String> required = new ArrayList<>();
      for (RecordComponent field : record.getRecordComponents()) {
        Map<String, Object> schema = schema(field.getGenericType());
        if (isNullable(field)) {
          schema = object("anyOf", List.of(schema, object("type", "null")));
        } else {
          required.add(field.getName());
        }
        properties.put(field.getName(), schema);
      }
      schemas.put(name, object("type", "object", "properties", properties, "required", required));
    }
    return object("$ref", "#/components/schemas/" + name);
  }

  static boolean isNullable(RecordComponent field) {
    return field.getAnnotatedType().isAnnotationPresent(Nullable.class);
  }

  private static Map<String, Object> object(Object... namesAndValues) {
    Map<String, Object> object = new LinkedHashMap<>();
    for (int i = 0; i < namesAndValues.length; i += 2) {
      object.put((String) namesAndValues[i], namesAndValues[i + 1]);
    }
    return object;
  }
}
