package io.pgtrail.schema.privileges;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GrantsTest {
  private static final DbObject TABLE =
      new DbObject(
          DbObject.VERSION,
          DbObject.Kind.TABLE,
          DbObject.Id.ofRelation(1),
          new TableName("s", "t"),
          null,
          0,
          "o",
          Map.of(),
          List.of(),
          List.of(),
          List.of(),
          List.of());

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          17 | a=r/o         | a=rm/o        | GRANT MAINTAIN TO a
          16 | a=r/o         | a=rm/o,b=m/o  | ''
          17 | a=r/o,b=r/o   | a=w/o,b=r/o   | GRANT UPDATE TO a; REVOKE SELECT FROM a CASCADE
          17 | a=r/o,=r/o    | =r/o          | REVOKE SELECT FROM a CASCADE
          17 | a=r/o         | =r/o,a=r/o    | REVOKE SELECT FROM a CASCADE; GRANT SELECT TO PUBLIC; GRANT SELECT TO a
          17 | a=r*/o,b=r/a  | a=r/o         | SET LOCAL ROLE a; REVOKE SELECT FROM b CASCADE; RESET ROLE; REVOKE GRANT OPTION FOR SELECT FROM a CASCADE
          17 | a=r/o         | a=r*w/o       | GRANT UPDATE TO a; GRANT SELECT TO a WITH GRANT OPTION
          """)
  void turnsOneAclIntoAnother(int version, String found, String wanted, String expected) {
    List<String> statements =
        Grants.between(
            Grants.Subject.of(TABLE, null),
            Acl.parse(found, version),
            Acl.parse(wanted, version),
            true);

    assertThat(String.join("; ", statements).replace("\"", "").replace(" ON TABLE s.t", ""))
        .isEqualTo(expected);
  }
}
