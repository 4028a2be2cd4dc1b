package io.pgtrail.target.postgres.ddl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.ColumnType;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.ConstraintType;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DbObject.Member;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.DdlCommand.Change;
import io.pgtrail.schema.DdlScript;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.support.Samples;
import io.pgtrail.target.SessionRole;
import io.pgtrail.target.state.TableStates;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Plans DDL for a target that has one table, {@code dst.t (id integer, v text)}, with rows. */
class DdlPlanTest {
  private static final String MIRROR = "MAP src.*, TARGET dst.*;";
  private static final long OID = 100;
  private static final TableName SOURCE = new TableName("src", "t");
  private static final TableName TARGET = new TableName("dst", "t");
  private static final Member ID = column(1, "id", "integer");
  private static final Member V = column(2, "v", "text");
  private static final Member N = column(3, "n", "integer");
  private static final DbObject T = table("t", ID, V);
  private static final DbObject INDEX =
      part(Kind.INDEX, 200, "t_v").with(Fact.DEFINITION, "USING btree (v)");
  private static final DbObject CHECK =
      part(Kind.CONSTRAINT, 300, "positive")
          .with(Fact.TYPE, ConstraintType.CHECK.code())
          .with(Fact.DEFINITION, "CHECK (id > 0)");
  private static final Change RETYPE = new Change(T, table("t", ID, column(2, "v", "integer")));

  /** A command and its circumstances. {@code rewrites} says that the table's rows follow it. */
  private record Case(
      String name, String parameters, boolean shared, boolean rewrites, List<Change> changes) {
    Case under(String other) {
      return new Case(name, other, shared, rewrites, changes);
    }

    Case withAnotherSource() {
      return new Case(name, parameters, true, rewrites, changes);
    }

    Case rewriting() {
      return new Case(name, parameters, shared, true, changes);
    }

    Arguments gives(String... lines) {
      return Arguments.of(Named.of(name, this), List.of(lines));
    }
  }

  static Stream<Arguments> cases() {
    return Stream.of(
        when("a new table comes before its index", new Change(null, INDEX), new Change(null, T))
            .under("MAP src.t, TARGET dst.u;")
            .gives(
                "CREATE: CREATE TABLE dst.u (id integer, v text)",
                "CREATE: CREATE INDEX u_v ON dst.u USING btree (v)"),
        when("a table that the target has is kept", new Change(null, T))
            .gives("remark: dst.t is on the target already, and is taken as it is."),
        when(
                "a new column gives old rows the stored value",
                new Change(
                    T, table("t", ID, V, N.with(Fact.DEFAULT, "f()").with(Fact.MISSING, "7"))))
            .gives(
                "ALTER: ALTER TABLE dst.t ADD COLUMN n integer DEFAULT '7'",
                "ALTER: ALTER TABLE dst.t ALTER n SET DEFAULT f()"),
        when("a dropped column", new Change(T, table("t", ID)))
            .gives("DROP: ALTER TABLE ONLY dst.t DROP COLUMN v"),
        when(
                "renames come before other changes",
                new Change(T, table("u", ID, column(2, "w", "text").with(Fact.NOT_NULL, "true"))))
            .gives(
                "ALTER: ALTER TABLE dst.t RENAME TO u",
                "ALTER: ALTER TABLE dst.u RENAME COLUMN v TO w",
                "ALTER: ALTER TABLE dst.u ALTER w SET NOT NULL"),
        when("a new type casts the rows", RETYPE)
            .gives("ALTER: ALTER TABLE dst.t ALTER v TYPE integer USING v::integer"),
        when("a rewrite empties a mirror", RETYPE)
            .rewriting()
            .gives(
                "empty: dst.t",
                "ALTER: ALTER TABLE dst.t ALTER v TYPE integer USING NULL",
                "refill: INSERT"),
        when("a rewrite keeps the rows of a shared table", RETYPE)
            .rewriting()
            .withAnotherSource()
            .gives(
                "ALTER: ALTER TABLE dst.t ALTER v TYPE integer USING v::text::integer",
                "refill: RELOAD"),
        when(
                "a rebuilt index needs no step",
                new Change(INDEX, null),
                new Change(
                    null, part(Kind.INDEX, 201, "t_v").with(Fact.DEFINITION, INDEX.definition())))
            .gives(),
        when("an invalid index is not made", new Change(null, INDEX.with(Fact.INVALID, "true")))
            .gives(),
        when(
                "an index is made once it is valid",
                new Change(INDEX.with(Fact.INVALID, "true"), INDEX))
            .gives("CREATE: CREATE INDEX t_v ON dst.t USING btree (v)"),
        when("a validated constraint", new Change(CHECK, CHECK.with(Fact.VALIDATED, "true")))
            .gives("ALTER: ALTER TABLE dst.t VALIDATE CONSTRAINT positive"),
        when("a dropped constraint", new Change(CHECK, null))
            .gives("DROP: ALTER TABLE dst.t DROP CONSTRAINT positive"),
        when("a dropped table takes its index along", new Change(T, null), new Change(INDEX, null))
            .gives("DROP: DROP TABLE dst.t"),
        when("a shared table is not dropped", new Change(T, null))
            .withAnotherSource()
            .gives(
                "remark: dst.t is not dropped, since it keeps deleted rows or others feed it too."),
        when(
                "a trigger does not fire on the replica",
                new Change(
                    null,
                    part(Kind.TRIGGER, 400, "g")
                        .with(
                            Fact.DEFINITION,
                            "CREATE TRIGGER g AFTER INSERT ON src.t EXECUTE FUNCTION f()")
                        .with(Fact.ENABLED, "ENABLE ALWAYS")))
            .gives(
                "CREATE: CREATE TRIGGER g AFTER INSERT ON dst.t EXECUTE FUNCTION f()",
                "remark: trigger g on src.t is enabled as an ordinary one, or it would act on the rows a second time."),
        when("each of two targets gets the change", new Change(null, T))
            .under("MAP src.t, TARGET dst.a;\nMAP src.t, TARGET dst.b;")
            .gives(
                "CREATE: CREATE TABLE dst.a (id integer, v text)",
                "CREATE: CREATE TABLE dst.b (id integer, v text)"),
        when("an unmapped table is left out", RETYPE)
            .under("MAP other.*, TARGET dst.*;")
            .gives("remark: No TABLE or no MAP takes it."));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("cases")
  void plans(Case given, List<String> expected) throws SQLException {
    DdlPlan plan = plan(given);

    List<String> lines = new ArrayList<>();
    plan.toEmpty.forEach(table -> lines.add("empty: " + table.name()));
    for (DdlScript.Step step : plan.steps(18)) {
      step.statements().forEach(sql -> lines.add(step.action() + ": " + sql.replace("\"", "")));
    }
    plan.refills.forEach(refill -> lines.add("refill: " + refill.mode()));
    plan.remarks.forEach(remark -> lines.add("remark: " + remark));
    assertThat(lines).isEqualTo(expected);
  }

  static Stream<Arguments> mismatches() {
    return Stream.of(
        when("a missing table", RETYPE)
            .under("MAP src.t, TARGET dst.u;")
            .gives("The target has no table dst.u"),
        when("a missing column", new Change(table("t", ID, V, N), T))
            .gives("its column n is missing"),
        when("another type", new Change(table("t", ID, column(2, "v", "date")), RETYPE.after()))
            .gives("its column v is text, and not date"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("mismatches")
  void refusesATargetThatDoesNotFit(Case given, List<String> expected) {
    assertThatThrownBy(() -> plan(given))
        .isInstanceOfSatisfying(
            Fault.class, fault -> assertThat(fault.problem()).contains(expected));
  }

  private static Case when(String name, Change... changes) {
    return new Case(name, MIRROR, false, false, List.of(changes));
  }

  private static DdlPlan plan(Case given) throws SQLException {
    ReplicatParameters parameters = Samples.replicat("DDL INCLUDE MAPPED\n" + given.parameters());
    TableMap map = new TableMap(parameters, "shop", "pgtrail");
    List<DdlCommand.Refill> refills =
        given.rewrites() ? List.of(new DdlCommand.Refill(OID, false)) : List.of();
    DdlCommand command =
        new DdlCommand(
            1, "ALTER TABLE", "app", "", List.of(), given.changes(), refills, null, null, null);
    return new DdlPlan(
        command,
        new Lsn(1),
        map,
        parameters.common().ddl(),
        SessionRole.REPLICAT,
        new TableStates(),
        new OneTable(map, given.shared()));
  }

  private static Member column(int number, String name, String type) {
    return new Member(number, name, Map.of()).with(Fact.TYPE, type).with(Fact.TYPE_ID, type);
  }

  private static DbObject table(String name, Member... columns) {
    TableName own = new TableName("src", name);
    return new DbObject(
        1,
        Kind.TABLE,
        DbObject.Id.ofRelation(OID),
        own,
        null,
        0,
        "app",
        Map.of(),
        List.of(columns),
        List.of(own),
        List.of(),
        List.of());
  }

  private static DbObject part(Kind kind, long oid, String name) {
    return new DbObject(
        1,
        kind,
        DbObject.Id.ofRelation(oid),
        new TableName("src", name),
        SOURCE,
        OID,
        "app",
        Map.of(),
        List.of(),
        List.of(SOURCE),
        List.of(),
        List.of());
  }

  private record OneTable(TableMap map, boolean shared) implements TargetCatalog {
    @Override
    public String sharerAhead() {
      return null;
    }

    @Override
    public Optional<TableDescription> table(TableName name) {
      Map<String, TableDescription.ColumnDescription> columns =
          Map.of("id", described("id", Samples.INTEGER), "v", described("v", Samples.TEXT));
      return Optional.of(
              new TableDescription(
                  1, TARGET, false, Set.of(), true, columns, List.of(), 0, false, false, false))
          .filter(table -> hasRelation(name));
    }

    private static TableDescription.ColumnDescription described(String name, ColumnType type) {
      return new TableDescription.ColumnDescription(
          name, type, type.name(), false, false, false, false, false, 0);
    }

    @Override
    public Set<TableName> existing(List<TableName> names) {
      return names.contains(TARGET) ? Set.of(TARGET) : Set.of();
    }

    @Override
    public boolean hasRelation(TableName name) {
      return name.equals(TARGET);
    }

    @Override
    public boolean has(DbObject object) {
      return false;
    }

    @Override
    public boolean isPlainTable(TableName name) {
      return name.equals(TARGET);
    }

    @Override
    public boolean hasRows(TableDescription table) {
      return true;
    }

    @Override
    public boolean hasOtherSource(long oid, TableMap.Route route) {
      return shared;
    }

    @Override
    public List<TableMap.Route> routes(TableDefinition source, Predicate<TableName> promised) {
      return map.nearest(source);
    }
  }
}
