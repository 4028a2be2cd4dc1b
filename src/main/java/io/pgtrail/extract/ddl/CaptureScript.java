package io.pgtrail.extract.ddl;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.Scripts;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.Descriptions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Puts the capture's SQL together from its files, for one schema and one role. */
final class CaptureScript {
  static final int VERSION = 2;

  private static final List<String> FUNCTION_FILES =
      List.of("objects.sql", "publishing.sql", "triggers.sql", "subscribing.sql");

  private final Map<String, String> install = sections("install.sql");
  private final Map<String, String> values = new HashMap<>();

  CaptureScript(String schema, String role) {
    values.put("version", Integer.toString(VERSION));
    values.put("schema", Identifiers.quote(schema));
    values.put("schemaText", Sql.literal(schema));
    values.put("schemaSql", Sql.literal(Identifiers.quote(schema)));
    values.put("logText", Sql.literal(DdlCapture.log(schema).sql()));
    values.put("role", Identifiers.quote(role));
    values.put("pinned", section("pinned"));
    values.put("belonging", Descriptions.belongingQuery());
    values.put("inSchema", Descriptions.inSchemaQuery());
    values.put("hasPrimaryKey", SourceTable.HAS_PRIMARY_KEY);
    values.put("hasIdentityIndex", SourceTable.HAS_IDENTITY_INDEX);
    values.put("canBeFull", SourceTable.CAN_BE_FULL);
    values.put("isOfTheApplication", filled(sections("triggers.sql").get("isOfTheApplication")));
    String describe =
        Descriptions.catalogs().stream()
            .map(
                catalog ->
                    "IF wanted_catalog = '%s' THEN\n    described := (%s);\n  "
                        .formatted(catalog, Descriptions.query(catalog)))
            .collect(joining("ELS", "", "END IF;"));
    values.put("describe", describe);
    values.put(
        "describeWithoutText",
        describe.replaceAll(
            "pg_get_(expr|\\w+def)\\(", "concat(repeat(chr(1), " + Merge.UNREAD.length() + "), "));
  }

  String install() {
    return section("tables") + section("identities") + functions(false);
  }

  /**
   * Replaces version 1 while commands run. Those that it logs meanwhile are read like any other.
   */
  String renew() {
    return section("identities") + section("renew") + functions(true);
  }

  String enable(int version) {
    return section(version == VERSION ? "enable" : "enableVersion1");
  }

  String grant() {
    return section("grant");
  }

  private String functions(boolean isRenewal) {
    values.put("isRenewal", Boolean.toString(isRenewal));
    return FUNCTION_FILES.stream()
            .map(file -> filled(sections(file).get("functions")))
            .collect(joining())
        + section("rights");
  }

  private static Map<String, String> sections(String file) {
    return Scripts.sections(CaptureScript.class, file);
  }

  private String section(String name) {
    return filled(install.get(name));
  }

  private String filled(@Nullable String text) {
    return Pattern.compile("@([a-z]\\w+)")
            .matcher(requireNonNull(text))
            .replaceAll(name -> Matcher.quoteReplacement(requireNonNull(values.get(name.group(1)))))
        + "\n";
  }
}
