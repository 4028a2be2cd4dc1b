package io.pgtrail.command;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PolicyTest {
  /** A change to this table changes who may do what, so review it as a change to security. */
  private static final String POLICIES =
      """
      CREATE SUBDIRS         WRITE     AFTER            FORWARDED NONE           PLAIN
      EDIT PARAMS            HOST_ONLY AFTER            LOCAL     NONE           PLAIN
      VIEW PARAMS            READ      NONE             FORWARDED NONE           PLAIN
      VIEW REPORT            READ      NONE             FORWARDED NONE           PLAIN
      VIEW GGSEVT            READ      NONE             FORWARDED NONE           PLAIN
      ADD CREDENTIALSTORE    WRITE     AFTER            FORWARDED NONE           PLAIN
      ALTER CREDENTIALSTORE  WRITE     AFTER            FORWARDED NONE           SECRET
        variant              HOST_ONLY AFTER            FORWARDED NONE           SECRET
        variant              WRITE     AFTER            FORWARDED PASSWORD       SECRET
      INFO CREDENTIALSTORE   READ      NONE             FORWARDED NONE           PLAIN
      DBLOGIN                WRITE     AFTER            FORWARDED NONE           SECRET
        variant              WRITE     AFTER            FORWARDED PASSWORD       SECRET
      ADD MASTERKEY          WRITE     AFTER            FORWARDED NONE           PLAIN
      RENEW MASTERKEY        WRITE     AFTER            FORWARDED NONE           PLAIN
      INFO MASTERKEY         READ      NONE             FORWARDED NONE           PLAIN
      CREATE WALLET          READ      NONE             FORWARDED NONE           PLAIN
      OPEN WALLET            READ      NONE             FORWARDED NONE           PLAIN
      ADD TRANDATA           WRITE     AFTER            FORWARDED NONE           PLAIN
      INFO TRANDATA          READ      NONE             FORWARDED NONE           PLAIN
      DELETE TRANDATA        WRITE     BEFORE_AND_AFTER FORWARDED SCRIPTED_YES   PLAIN
      ADD SCHEMATRANDATA     WRITE     AFTER            FORWARDED NONE           PLAIN
      INFO SCHEMATRANDATA    READ      NONE             FORWARDED NONE           PLAIN
      DELETE SCHEMATRANDATA  WRITE     BEFORE_AND_AFTER FORWARDED SCRIPTED_YES   PLAIN
      REGISTER EXTRACT       WRITE     AFTER            FORWARDED NONE           PLAIN
      UNREGISTER EXTRACT     WRITE     BEFORE_AND_AFTER FORWARDED NONE           PLAIN
      ADD EXTRACT            WRITE     AFTER            FORWARDED NONE           PLAIN
      ADD EXTTRAIL           WRITE     AFTER            FORWARDED NONE           PLAIN
      ALTER EXTTRAIL         WRITE     AFTER            FORWARDED NONE           PLAIN
      DELETE EXTTRAIL        WRITE     BEFORE_AND_AFTER FORWARDED SCRIPTED_YES   PLAIN
      INFO EXTTRAIL          READ      NONE             FORWARDED NONE           PLAIN
      ADD RMTTRAIL           WRITE     AFTER            FORWARDED NONE           PLAIN
      ALTER RMTTRAIL         WRITE     AFTER            FORWARDED NONE           PLAIN
      DELETE RMTTRAIL        WRITE     BEFORE_AND_AFTER FORWARDED SCRIPTED_YES   PLAIN
      INFO RMTTRAIL          READ      NONE             FORWARDED NONE           PLAIN
      ADD CHECKPOINTTABLE    WRITE     AFTER            FORWARDED NONE           PLAIN
      INFO CHECKPOINTTABLE   READ      NONE             FORWARDED NONE           PLAIN
      DELETE CHECKPOINTTABLE WRITE     BEFORE_AND_AFTER FORWARDED SCRIPTED_YES   PLAIN
      ADD REPLICAT           WRITE     AFTER            FORWARDED NONE           PLAIN
      ADD HEARTBEATTABLE     WRITE     AFTER            FORWARDED NONE           PLAIN
      ALTER                  WRITE     AFTER            FORWARDED NONE           PLAIN
      DELETE                 WRITE     BEFORE_AND_AFTER FORWARDED SCRIPTED_YES   PLAIN
        variant              WRITE     BEFORE_AND_AFTER FORWARDED CONFIRM_DELETE PLAIN
      ADD PEER               HOST_ONLY AFTER            FORWARDED NONE           PLAIN
      DELETE PEER            HOST_ONLY AFTER            FORWARDED SCRIPTED_YES   PLAIN
      INFO PEER              READ      NONE             FORWARDED NONE           PLAIN
      ADD REMOTE             WRITE     AFTER            FORWARDED NONE           SECRET
      DELETE REMOTE          WRITE     BEFORE_AND_AFTER FORWARDED SCRIPTED_YES   PLAIN
      INFO REMOTE            READ      NONE             FORWARDED NONE           PLAIN
      CONNECT                HOST_ONLY AFTER            LOCAL     NONE           SECRET
      DISCONNECT             HOST_ONLY AFTER            LOCAL     NONE           PLAIN
      ADD USER               HOST_ONLY AFTER            FORWARDED NONE           SECRET
      DELETE USER            HOST_ONLY AFTER            FORWARDED SCRIPTED_YES   PLAIN
      INFO USER              READ      NONE             FORWARDED NONE           PLAIN
      CHECK PARAMS           READ      NONE             FORWARDED NONE           PLAIN
      CHECK                  READ      NONE             FORWARDED NONE           PLAIN
      LOAD                   WRITE     BEFORE_AND_AFTER FORWARDED NONE           PLAIN
      VERIFY                 WRITE     BEFORE_AND_AFTER FORWARDED NONE           PLAIN
      CUTOVER                WRITE     BEFORE_AND_AFTER FORWARDED NONE           PLAIN
        variant              HOST_ONLY BEFORE_AND_AFTER FORWARDED NONE           PLAIN
      CHECK CUTOVER          WRITE     AFTER            FORWARDED NONE           PLAIN
        variant              HOST_ONLY AFTER            FORWARDED NONE           PLAIN
      INFO DDL               READ      NONE             FORWARDED NONE           PLAIN
      VIEW DDL               READ      NONE             FORWARDED NONE           PLAIN
      START                  WRITE     AFTER            FORWARDED NONE           PLAIN
      RESTART                WRITE     AFTER            FORWARDED NONE           PLAIN
        variant              HOST_ONLY AFTER            FORWARDED NONE           PLAIN
      STOP                   WRITE     AFTER            FORWARDED SCRIPTED_YES   PLAIN
        variant              HOST_ONLY AFTER            FORWARDED SCRIPTED_YES   PLAIN
      KILL                   WRITE     AFTER            FORWARDED NONE           PLAIN
        variant              HOST_ONLY AFTER            FORWARDED NONE           PLAIN
      INFO ALL               READ      NONE             FORWARDED NONE           PLAIN
      INFO                   READ      NONE             FORWARDED NONE           PLAIN
      STATUS ALL             READ      NONE             FORWARDED NONE           PLAIN
      STATUS                 READ      NONE             FORWARDED NONE           PLAIN
      LAG                    READ      NONE             FORWARDED NONE           PLAIN
      STATS                  READ      NONE             FORWARDED NONE           PLAIN
        variant              WRITE     AFTER            FORWARDED NONE           PLAIN
      SEND                   WRITE     AFTER            FORWARDED NONE           PLAIN
        variant              HOST_ONLY AFTER            FORWARDED NONE           PLAIN
      SEND MANAGER           WRITE     AFTER            FORWARDED NONE           PLAIN
        variant              HOST_ONLY AFTER            FORWARDED NONE           PLAIN
      OBEY                   HOST_ONLY AFTER            LOCAL     NONE           PLAIN
      HELP                   READ      NONE             LOCAL     NONE           PLAIN
      HISTORY                READ      NONE             LOCAL     NONE           PLAIN
      SHELL                  HOST_ONLY AFTER            LOCAL     NONE           VERBATIM
      VERSIONS               READ      NONE             FORWARDED NONE           PLAIN
      ALLOWNESTED            WRITE     AFTER            FORWARDED NONE           PLAIN
      EXIT                   READ      NONE             LOCAL     NONE           PLAIN
      """;

  @Test
  void everyCommandHasTheListedPolicy() {
    List<String> declared = new ArrayList<>();
    for (Command command : CommandTable.commands()) {
      declared.add(row(command.name(), command.policy()));
      command.variants().forEach(variant -> declared.add(row("  variant", variant.policy())));
    }
    assertThat(declared).containsExactlyElementsOf(POLICIES.lines().toList());
  }

  private static String row(String name, Policy policy) {
    return "%-22s %-9s %-16s %-9s %-14s %s"
        .formatted(
            name,
            policy.access(),
            policy.audit(),
            policy.forwarding(),
            policy.prompt(),
            policy.content());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          STATS r1                            | READ
          STATS r1, TOTAL, TABLE public.t     | READ
          STATS r1, RESET                     | WRITE
          ,stats er * latest,reset            | WRITE
          STATS r1, TOTALSONLY *, RESET       | WRITE
          STOP ER *                           | WRITE
          STOP MANAGER!                       | HOST_ONLY
          stop e1, mgr                        | HOST_ONLY
          STOP ER "mgr"                       | HOST_ONLY
          KILL MGR                            | HOST_ONLY
          RESTART r1, SKIPTRANSACTION         | WRITE
          RESTART r1 mgr ATCSN 0/1            | HOST_ONLY
          START MANAGER                       | WRITE
          SEND r1, STOP                       | WRITE
          SEND r1, mgr, STATUS                | WRITE
          SEND r1, mgr, STOP                  | HOST_ONLY
          SEND MANAGER CHILDSTATUS            | WRITE
          SEND MGR FORCESTOP                  | HOST_ONLY
          CUTOVER r1, FENCE, REVERSE !        | WRITE
          CUTOVER r1, hook 'sh x', FENCE      | HOST_ONLY
          CHECK CUTOVER r1 HOOK x             | HOST_ONLY
          ALTER CREDENTIALSTORE ADD USER a@h PASSWORDFILE f    | HOST_ONLY
          ALTER CREDENTIALSTORE ADD USER a@h PASSWORDCOMMAND c | HOST_ONLY
          SH ls                               | HOST_ONLY
          """)
  void argumentsSelectTheAccess(String line, Policy.Access access) {
    assertThat(Invocation.of(line).policy().access()).isEqualTo(access);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          DELETE r1                                               | SCRIPTED_YES
          DELETE ER *                                             | CONFIRM_DELETE
          DELETE REPLICAT ALL                                     | CONFIRM_DELETE
          DELETE r? !                                             | SCRIPTED_YES
          DBLOGIN USERIDALIAS src                                 | NONE
          DBLOGIN USERID ann@localhost/db                         | PASSWORD
          DBLOGIN USERID ann@localhost/db, PASSWORD p             | NONE
          DBLOGIN USERID postgresql://ann:p@localhost/db          | NONE
          ALTER CREDENTIALSTORE REPLACE USER ann@localhost/db     | PASSWORD
          ALTER CREDENTIALSTORE ADD USER ann@localhost PASSWORD p | NONE
          ALTER CREDENTIALSTORE DELETE USER ann@localhost/db      | NONE
          """)
  void argumentsSelectThePrompt(String line, Policy.Prompt prompt) {
    assertThat(Invocation.of(line).policy().prompt()).isEqualTo(prompt);
  }
}
