package io.pgtrail;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("io.pgtrail");

  /** From the top. A package may use those on the lines below it, and none beside or above it. */
  private static final List<List<String>> LAYERS =
      Stream.of(
              "main",
              "web",
              "cli",
              "admin",
              "manager",
              "cutover",
              "extract pump replicat load verify",
              "copy",
              "delivery",
              "apply export",
              "sink format",
              "state",
              "mapping",
              "schema pgoutput",
              "process",
              "home",
              "trail postgres params",
              "disk",
              "change",
              "fault")
          .map(layer -> Stream.of(layer.split(" ")).map(name -> "io.pgtrail." + name).toList())
          .toList();

  @Test
  void everyPackageHasALayer() {
    classes()
        .should()
        .resideInAnyPackage(LAYERS.stream().flatMap(List::stream).toArray(String[]::new))
        .check(PRODUCT);
  }

  @Test
  void dependenciesPointDown() {
    List<String> aboveOrBeside = new ArrayList<>();
    for (List<String> layer : LAYERS) {
      aboveOrBeside.addAll(layer);
      for (String own : layer) {
        String[] forbidden =
            aboveOrBeside.stream().filter(other -> !other.equals(own)).toArray(String[]::new);
        noClasses()
            .that()
            .resideInAPackage(own)
            .should()
            .dependOnClassesThat()
            .resideInAnyPackage(forbidden)
            .allowEmptyShould(true)
            .check(PRODUCT);
      }
    }
    slices().matching("io.pgtrail.(*)").should().beFreeOfCycles().check(PRODUCT);
  }

  @Test
  void theTrailAndTheShellKnowNothingOfJdbc() {
    noClasses()
        .that()
        .resideInAnyPackage(
            "..trail", "..change", "..params", "..cli", "..web", "..delivery", "..sink")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("java.sql", "org.postgresql..")
        .check(PRODUCT);
  }
}
