package io.pgtrail.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.model.Code;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class EndpointTest {
  private static final Map<String, String> ENVIRONMENT =
      Map.of("PGHOST", "db.example", "PGPORT", "6000", "PGDATABASE", "env");

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      ann@h:5433/shop | ann@h:5433/shop
      ann@//h/shop | ann@h:6000/shop
      ann | ann@db.example:6000/env
      ann@corp@[::1]:1/shop | ann@corp@[::1]:1/shop
      postgresql://ann:p%40ss@a:1,b/sh%20op+ | ann@a:1,b:6000/sh op+
      postgres://ann:p@ss@a:1/shop | ann@a:1/shop
      jdbc:postgresql://a:1/shop?user=ann&password=p@x | ann@a:1/shop
      ann@jdbc:postgresql://a:1/shop | ann@a:1/shop
      postgresql:///shop?host=h&port=2&user=ann | ann@h:2/shop
          user=ann host=a,::1 port = 1,2 dbname='s \\'' | ann@a:1,[::1]:2/s '
          user=ann hostaddr=10.0.0.1 keepalives=1       | ann@10.0.0.1:6000/env
      """)
  void readsEveryFormOfAddress(String address, String shown) {
    assertThat(Endpoint.parse(address, null, ENVIRONMENT)).hasToString(shown);
  }

  @Test
  void translatesLibpqOptions() {
    Endpoint endpoint =
        Endpoint.parse(
            "postgresql://ann:p%40ss@a/d?sslmode=verify-full&target_session_attrs=read-write&connect_timeout=3",
            null, Map.of());
    assertThat(endpoint.properties())
        .isEqualTo(
            Map.of(
                "user",
                "ann",
                "password",
                "p@ss",
                "sslmode",
                "verify-full",
                "targetServerType",
                "primary",
                "connectTimeout",
                "3"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "postgresql://ann:hunter2@a/d?sslmod=verify-full",
        "mysql://ann:hunter2@a/d",
        "ann:hunter2@a/d",
        "postgresql://ann:hunter2/x@a/d",
        "postgresql://ann:hunter2%@a/d",
        "postgresql://ann:hunter2@a:99999/d",
        "postgresql://a/d?password=hunter2",
        "user=ann password='hunter2",
        "user=ann hunter2",
        "user=ann password=hunter2 host=a,b port=1,2,3"
      })
  void refusesAMalformedAddressWithoutRepeatingIt(String address) {
    assertThatThrownBy(() -> Endpoint.parse(address, null, Map.of()))
        .hasMessageStartingWith(Code.BAD_ADDRESS.id())
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void whatIsGivenWinsOverItsServiceAndThatOverTheEnvironment(@TempDir Path home)
      throws IOException {
    Files.writeString(
        home.resolve(".pg_service.conf"),
        "[other]\nport=9\n# port=8\n[prod]\nhost=h\ndbname=served\nuser=ann\nchannel_binding=require\n");
    Map<String, String> environment =
        Map.of(
            "HOME", home.toString(), "PGHOST", "no", "PGPORT", "7", "PGCHANNELBINDING", "disable");
    Endpoint endpoint = Endpoint.parse("service=prod dbname=given", null, environment);
    assertThat(endpoint).hasToString("ann@h:7/given");
    assertThat(endpoint.properties()).containsEntry("channelBinding", "require");
    assertThat(Endpoint.parse(endpoint.url(), null, Map.of())).isEqualTo(endpoint);
    assertThatThrownBy(() -> Endpoint.parse("service=none", null, environment))
        .hasMessageContaining("The service none");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "sslcrl=a.crl",
        "ssl_min_protocol_version=TLSv1.3",
        "sslcertmode=require",
        "requirepeer=postgres"
      })
  void aSecuritySettingThatCannotBeObeyedIsRefusedByName(String option) {
    assertThatThrownBy(() -> Endpoint.parse("user=ann " + option, null, Map.of()))
        .hasMessageContaining("asks for " + option.split("=", 2)[0]);
  }
}
