package io.pgtrail.config;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.config.syntax.Grammar;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.model.RowChange;
import io.pgtrail.support.Samples;
import io.pgtrail.support.Scratch;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ParameterSyntaxTest {
  private static final String CLEAN =
      "REPLICAT g\nUSERID ann@db:5432/shop, PASSWORD \"p--#1\"\nGROUPTRANSOPS 7\nMAP public.a, TARGET \"Shop\".*;\n";

  @TempDir Path directory;

  private ReplicatParameters read(String text) throws IOException {
    return ReplicatParameters.read(Samples.parameterFile(directory, text), "g");
  }

  private static String meaning(ReplicatParameters parameters) {
    return parameters.common().login().password()
        + " "
        + parameters.batchChanges()
        + " "
        + parameters.maps().stream().map(rule -> rule.source() + ">" + rule.target()).toList();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "  replicat G\r\nUserId ann@db:5432/shop password \"p--#1\"\r\n\tgrouptransops\t&\r\n 7 -- seven\r\nmap PUBLIC.A ,target \"Shop\".* ;",
        "\uFEFF---- configuração\nCOMMENT it's old\nUSERID ann@db:5432/shop, PASSWORD p--#1\nGROUPTRANSOPS, 7\nMAP public.a, &\n TARGET\n \"Shop\".*; -- the end",
        "MACRO #m PARAMS (#t, #n)\nBEGIN\nGROUPTRANSOPS #n\nMAP public.#t, TARGET \"Shop\".*\nEND;\nUSERID c##ann, PASSWORD 'p--#1'\n#m(a, 7);",
        "MACROCHAR %\nMACRO %to BEGIN TARGET \"Shop\".* END;\nsetenv A=/b\ngetenv (PATH)\n_HIDDEN 3\nUSERID u PASSWORD p--#1\nGROUPTRANSOPS 7\nMAP *.public.a, %to();"
      })
  void howeverItIsTypedItMeansTheSame(String text) throws IOException {
    assertThat(meaning(read(text)))
        .isEqualTo(meaning(read(CLEAN)))
        .isEqualTo("p--#1 7 [public.a>\"Shop\".*]");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-16", "UTF-16LE", "UTF-16BE", "ISO-8859-1", "GBK"})
  void anyEncodingOfTheCommentsWillDo(String charset) throws IOException {
    ParameterFile file = Samples.parameterFile(directory, "");
    Files.write(file.path(), ("-- é 配置\n" + CLEAN).getBytes(charset));
    assertThat(meaning(ReplicatParameters.read(file, "g"))).isEqualTo(meaning(read(CLEAN)));
  }

  @Test
  void togglesHoldForTheStatementsAfterThem() throws IOException {
    List<MapRule> maps =
        read("MAP a.a, TARGET a.a;\nIGNOREDELETES\nMAP b.b, TARGET b.b;\nGETDELETES\nMAP c.c, TARGET c.c;")
            .maps();
    assertThat(maps)
        .extracting(rule -> rule.toggles().takes(RowChange.Kind.DELETE))
        .containsExactly(true, false, true);
  }

  @Test
  void everyErrorIsListedWithItsFileItsLineAndASuggestion() throws IOException {
    Files.writeString(directory.resolve("more.inc"), "\nMAP a.b, TRAGET a.b;");
    assertThatThrownBy(
            () ->
                read(
                    "GROUPTRANSOP 1\n# a comment\nINCLUDE more.inc\nSTART REPLICAT g\nBATCHSQL BATCHSIZE 5\nENCRYPTTRAIL\nUSERID u, PASSWORD AACx, ENCRYPTKEY default\nMAP “a”.b, TARGET a.b;\nTARGETDB <host>\nMAP a.c, TARGET a.c"))
        .hasMessageContainingAll(
            "10 errors",
            "g.prm, line 1: GROUPTRANSOP",
            "Did you mean GROUPTRANSOPS?",
            "begins with --",
            "more.inc, line 2",
            "Did you mean TARGET?",
            "It is a command",
            "line 5",
            "belongs to the Extract",
            "cannot be decrypted",
            "curly quotes",
            "line 9",
            "line 10: MAP does not end in a semicolon")
        .hasMessageNotContaining("AACx");
  }

  @Test
  void whatHasNoEffectIsNotedAndPasswordsAreNotListed() throws IOException {
    Grammar.Transcript transcript =
        read(CLEAN + "ASSUMETARGETDEFS\nREPORTROLLOVER AT 2:00\nCACHEMGR CACHESIZE 4GB")
            .common()
            .transcript();
    assertThat(transcript.notes())
        .hasSize(3)
        .first()
        .asString()
        .contains("line 5", "ASSUMETARGETDEFS has no effect");
    assertThat(String.join("\n", transcript.listing()))
        .contains("USERID ann")
        .doesNotContain("p--#1");
  }

  @Test
  void cyclesAndFilesPastTheLimitsAreRefused() throws IOException {
    assertThatThrownBy(() -> read("INCLUDE g.prm")).hasMessageContaining("leads back to itself");
    assertThatThrownBy(() -> read("MACRO #a BEGIN #b END;\nMACRO #b BEGIN #a END;\n#a"))
        .hasMessageContaining("leads back to itself");
    assertThatThrownBy(() -> read(chain(20, 1))).hasMessageContaining("nest more than 16");
    assertThatThrownBy(() -> read(chain(12, 10))).hasMessageContaining("expand to more than");
    assertThatThrownBy(() -> read("-".repeat(TextInput.MAX_BYTES + 1)))
        .hasMessageContaining("over the limit of 16 MB");
  }

  private static String chain(int depth, int calls) {
    return "MACRO #m0 BEGIN LIST END;\n"
        + IntStream.rangeClosed(1, depth)
            .mapToObj(
                i -> "MACRO #m" + i + " BEGIN\n" + ("#m" + (i - 1) + "\n").repeat(calls) + "END;\n")
            .collect(joining())
        + "#m"
        + depth;
  }

  @Test
  void managersFileTakesWhatPeopleWrite() throws IOException {
    ManagerParameters manager =
        ManagerParameters.read(
            Samples.parameterFile(
                directory,
                """
        Port 7810
        DYNAMICPORTLIST 7840-7850, 7900
        AUTOSTART E*
        AUTORESTART EXTRACT *, RETRIES 5, WAITMINUTES 1
        PURGEOLDEXTRACTS .\\dirdat\\* , USECHECKPOINTS , MINKEEPHOURS 2, MINKEEPDAYS 3
        LAGCRITICALMINUTES 45
        ACCESSRULE, PROG *, IPADDR 10.1.*, ALLOW
        ACCESSRULE, PROG SERVER, IPADDR 10.1.2.0/24, PRI 1, DENY
        ACCESSRULE, PROG GGSCI, IPADDR *, ALLOW
        """));
    assertThat(manager.autostart().get(0).matches("REPLICAT", "EX1")).isTrue();
    assertThat(manager.purges())
        .containsExactly(new ManagerParameters.Purge("./dirdat/*", 1, Duration.ofDays(3)));
    assertThat(manager.lag().critical()).hasMinutes(45);
    assertThat(
            Stream.of("10.1.3.4", "10.1.2.4", "10.2.0.1", "127.0.0.1")
                .map(
                    address ->
                        AccessRule.admit(
                            manager.accessRules(),
                            Scratch.unchecked(() -> InetAddress.getByName(address)))))
        .containsExactly(true, false, false, true);
    assertThatThrownBy(
            () ->
                ManagerParameters.read(
                    Samples.parameterFile(
                        directory,
                        "LAGREPORTSHOURS 1\nPURGEOLDEXTRACTS dirdat/*, NOUSECHECKPOINTS")))
        .hasMessageContainingAll("Did you mean LAGREPORTHOURS", "has yet to read");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "TABLE a.*; | WHERE_SAFE",
        "TRANLOGOPTIONS STREAMINGOPTIONS (streaming=off;)\\nTABLE a.*; | OFF",
        "TRANLOGOPTIONS EXCLUDETAG +\\nTABLE a.*; | OFF",
        "TABLE a.b, COLSEXCEPT (secret); | OFF",
        "TABLE a.b, WHERE (id > 0); | OFF",
        "TRANLOGOPTIONS STREAMINGOPTIONS (streaming=on;)\\nTABLE a.b, COLSEXCEPT (secret); | ON"
      })
  void largeTransactionsAreStreamedUnlessOriginsOrHiddenValuesForbidIt(
      String text, ExtractParameters.Streaming expected) {
    assertThat(Samples.extract(text.translateEscapes()).streaming()).isEqualTo(expected);
  }
}
