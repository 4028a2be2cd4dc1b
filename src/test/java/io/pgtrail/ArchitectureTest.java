package io.pgtrail;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.stream.Collectors.toCollection;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaField;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(location -> !location.contains("test-classes"))
          .importPackages("io.pgtrail");

  /** From the top. A package may use those of its own layer, and of the layers below it. */
  private static final List<String> LAYERS =
      List.of(
          "main",
          "cli web",
          "command admin manager",
          "migrate",
          "extract pump replicat",
          "target",
          "mapping schema config trail postgres runtime",
          "model");

  private static String[] packages(String names) {
    return Stream.of(names.split(" "))
        .map(name -> "io.pgtrail." + name + "..")
        .toArray(String[]::new);
  }

  @Test
  void everyPackageHasALayer() {
    classes().should().resideInAnyPackage(packages(String.join(" ", LAYERS))).check(PRODUCT);
  }

  @Test
  void dependenciesPointDown() {
    for (int layer = 1; layer < LAYERS.size(); layer++) {
      noClasses()
          .that()
          .resideInAnyPackage(packages(LAYERS.get(layer)))
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(packages(String.join(" ", LAYERS.subList(0, layer))))
          .check(PRODUCT);
    }
  }

  @Test
  void noStageUsesAnother() {
    requireApart("extract pump replicat");
  }

  @Test
  void neitherFaceUsesTheOther() {
    requireApart("cli web");
  }

  private static void requireApart(String names) {
    for (String name : names.split(" ", -1)) {
      noClasses()
          .that()
          .resideInAnyPackage(packages(name))
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(packages(names.replace(name, "").strip().replace("  ", " ")))
          .check(PRODUCT);
    }
  }

  /** A home names its trails, and the trail files use only the disk functions of the runtime. */
  @Test
  void thePackagesOfALayerHaveNoCycles() {
    slices()
        .matching("io.pgtrail.(*)..")
        .should()
        .beFreeOfCycles()
        .ignoreDependency(
            JavaClass.Predicates.resideInAPackage("io.pgtrail.trail.."),
            JavaClass.Predicates.resideInAPackage("io.pgtrail.runtime.disk"))
        .check(PRODUCT);
  }

  /** Jackson takes such an accessor for the getter of another property, and leaves it out. */
  @Test
  void noStoredRecordHasAComponentWhoseNameBeginsWithIs() {
    Deque<JavaClass> waiting =
        PRODUCT.stream()
            .filter(type -> type.isRecord() && type.tryGetField("version").isPresent())
            .collect(toCollection(ArrayDeque::new));
    Set<JavaClass> stored = new HashSet<>(waiting);
    while (!waiting.isEmpty()) {
      waiting.remove().getFields().stream()
          .flatMap(field -> field.getAllInvolvedRawTypes().stream())
          .filter(JavaClass::isRecord)
          .filter(stored::add)
          .forEach(waiting::add);
    }
    assertThat(stored).hasSizeGreaterThan(20);
    assertThat(
            stored.stream()
                .flatMap(type -> type.getFields().stream())
                .map(JavaField::getFullName)
                .filter(name -> name.matches(".*\\.is[A-Z]\\w*")))
        .as("but for the capture's log, which is only read")
        .allMatch(name -> name.contains(".LogEntry$"));
  }
}
