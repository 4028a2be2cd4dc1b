package io.pgtrail.migrate.cutover;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.snapshot.MappedSchema;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.Descriptions;
import io.pgtrail.schema.Fact;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Lists the source's objects that the target lacks, or defines otherwise, by mapped name. */
final class SchemaComparison {
  private static final List<Fact> COLUMN_FACTS =
      List.of(Fact.TYPE, Fact.NOT_NULL, Fact.DEFAULT, Fact.GENERATED);

  private SchemaComparison() {}

  static List<String> of(
      PipelineSpec spec, Connection source, Connection connection, List<TargetTable> targetTables)
      throws SQLException {
    List<String> differences = new ArrayList<>();
    Descriptions target = new Descriptions(connection);
    MappedSchema schema =
        new MappedSchema(spec, source, TargetTable.asMapped(targetTables), name -> true);
    Map<TableName, List<DbObject>> parts =
        schema.parts().stream().collect(Collectors.groupingBy(DbObject::requireTable));
    for (DbObject table : schema.tables()) {
      DbObject found = target.counterpart(table);
      if (found == null) {
        differences.add(table + " is missing");
      } else {
        differences.addAll(ofMembers(table, found));
        List<DbObject> foundParts = target.belongingTo(List.of(found));
        parts.getOrDefault(table.name(), List.of()).stream()
            .filter(part -> foundParts.stream().noneMatch(other -> servesAs(other, part)))
            .forEach(part -> differences.add(part + " is missing, or has another definition"));
      }
      connection.rollback();
    }
    // Other objects are compared by name, as PostgreSQL versions deparse a view differently.
    for (DbObject object : schema.others(spec.schemas(source))) {
      DbObject found = target.counterpart(object);
      if (found == null) {
        differences.add(object + " is missing");
      } else if (object.is(Kind.ENUM) || object.is(Kind.COMPOSITE)) {
        differences.addAll(ofMembers(object, found));
      }
      connection.rollback();
    }
    return differences;
  }

  private static List<String> ofMembers(DbObject object, DbObject found) {
    List<String> differences = new ArrayList<>();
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
        // A column that the mapping makes has a negative number, and no definition to compare.
        for (Fact fact : COLUMN_FACTS) {
          if (member.differs(other, fact)) {
            String onTarget = what + " has " + describe(fact, other);
            differences.add(onTarget + ", and on the source " + describe(fact, member));
          }
        }
      }
    }
    return differences;
  }

  private static String describe(Fact fact, DbObject.Member column) {
    if (fact == Fact.NOT_NULL) {
      return column.is(fact) ? "NOT NULL" : "no NOT NULL";
    }
    return column.is(fact) ? fact.key() + " " + column.fact(fact) : "no " + fact.key();
  }

  private static boolean servesAs(DbObject found, DbObject wanted) {
    return found.kind() == wanted.kind()
        && switch (wanted.kind()) {
          case SEQUENCE -> !found.differs(wanted, Fact.COLUMN);
          case TRIGGER, RULE, STATISTICS, POLICY -> found.name().equals(wanted.name());
          default ->
              found.definition().equals(wanted.definition())
                  && found.is(Fact.UNIQUE) == wanted.is(Fact.UNIQUE);
        };
  }
}
