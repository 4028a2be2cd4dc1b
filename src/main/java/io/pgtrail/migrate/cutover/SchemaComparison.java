package io.pgtrail.migrate.cutover;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.snapshot.MappedSchema;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.Descriptions;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/**
 * Lists what the source's schema has, under its mapped names, and the target lacks or has
 * otherwise.
 */
final class SchemaComparison {
  private static final List<String> COLUMN_FACTS =
      List.of("type", "notNull", "default", "generated");

  private final List<String> differences = new ArrayList<>();

  private SchemaComparison() {}

  static List<String> of(
      PipelineSpec spec, Connection source, Connection connection, List<TargetTable> targetTables)
      throws SQLException {
    SchemaComparison comparison = new SchemaComparison();
    Descriptions target = new Descriptions(connection);
    MappedSchema schema = new MappedSchema(spec, source, targetTables, name -> true);
    Map<TableName, List<DbObject>> parts =
        schema.parts().stream().collect(Collectors.groupingBy(DbObject::requireTable));
    for (DbObject table : schema.tables()) {
      DbObject found = target.counterpart(table);
      if (found == null) {
        comparison.differences.add(table + " is missing");
      } else {
        comparison.members(table, found);
        List<DbObject> foundParts = target.belongingTo(List.of(found));
        parts.getOrDefault(table.name(), List.of()).stream()
            .filter(part -> foundParts.stream().noneMatch(other -> servesAs(other, part)))
            .forEach(
                part ->
                    comparison.differences.add(part + " is missing, or has another definition"));
      }
      connection.rollback();
    }
    // By name alone, since the versions of PostgreSQL write the same view differently.
    for (DbObject object : schema.others(spec.schemas(source))) {
      DbObject found = target.counterpart(object);
      if (found == null) {
        comparison.differences.add(object + " is missing");
      } else if (object.kind() == DbObject.Kind.ENUM || object.kind() == DbObject.Kind.COMPOSITE) {
        comparison.members(object, found);
      }
      connection.rollback();
    }
    return comparison.differences;
  }

  private void members(DbObject object, DbObject found) {
    for (DbObject.Member member : object.members()) {
      String what = Identifiers.display(member.name()) + " of " + object;
      DbObject.Member other =
          found.members().stream()
              .filter(candidate -> candidate.name().equals(member.name()))
              .findFirst()
              .orElse(null);
      if (other == null) {
        differences.add(what + " is missing");
      } else if (member.number() > 0) {
        COLUMN_FACTS.stream()
            .filter(fact -> !Objects.equals(member.fact(fact), other.fact(fact)))
            .forEach(
                fact ->
                    differences.add(
                        what
                            + " has "
                            + describe(fact, other)
                            + ", and on the source "
                            + describe(fact, member)));
      }
    }
  }

  private static String describe(String fact, DbObject.Member column) {
    String name = fact.equals("notNull") ? "NOT NULL" : fact;
    return !column.is(fact)
        ? "no " + name
        : fact.equals("notNull") ? name : name + " " + column.fact(fact);
  }

  private static boolean servesAs(DbObject found, DbObject wanted) {
    return found.kind() == wanted.kind()
        && switch (wanted.kind()) {
          case SEQUENCE -> Objects.equals(found.fact("column"), wanted.fact("column"));
          case TRIGGER -> found.name().equals(wanted.name());
          default ->
              found.definition().equals(wanted.definition())
                  && found.is("unique") == wanted.is("unique");
        };
  }
}
