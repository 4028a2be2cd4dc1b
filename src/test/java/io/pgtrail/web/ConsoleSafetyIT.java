package io.pgtrail.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pgtrail.support.Certificates;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;

/** The console drops no typed work, and shows nothing as well that is not. */
@GroupsRunAs(Runner.THREADS)
class ConsoleSafetyIT extends PipelineTestBase {
  @Test
  void typedWorkSurvivesAndNothingLooksBetterThanItIs() {
    assumeTrue(Server.hasClientPrograms(), "pg_dump is not installed");

    pipeline.both("CREATE TABLE t (id int PRIMARY KEY)");
    pipeline.replicatParameters("REPERROR (DEFAULT, DISCARD)\nMAP public.*, TARGET public.*;");
    pipeline.setUp();
    target.run("INSERT INTO t VALUES (1)");
    source.run("INSERT INTO t VALUES (1)");
    pipeline.sync();
    Site site = new Site(home, "");
    try (Browser browser = new Browser(site)) {
      browser.logIn("op");
      browser.see("R1 has discarded changes");
      keepTypedWork(browser);
      saveWithCare(browser);
      connectUnderVerifiedTls(browser);
      showAViewerNoForms(browser);
      loseManager(browser);
    }
  }

  private void keepTypedWork(Browser browser) {
    browser.click("See them");
    browser.see("INSERT public.t");
    browser.inspect("discards");
    browser.click("Parameters");
    browser.find("textarea").sendKeys("GROUPTRANSOPZ 1");
    browser.see("Line 6 GROUPTRANSOPZ is not a parameter");
    assertThat(browser.find(".gutter .bad").getText()).isEqualTo("6");
    browser.click("Report");
    browser.see("Leave this page?");
    browser.click("Cancel");
    browser.driver.navigate().back();
    browser.see("Leave this page?");
    browser.click("Cancel");
    browser.driver.manage().deleteAllCookies();
    browser.see("Your session has ended");
    browser.logIn("op");
    assertThat(browser.find("textarea").getDomProperty("value")).endsWith("GROUPTRANSOPZ 1");
    assertThat(browser.driver.getCurrentUrl()).endsWith("/parameters");
  }

  private void saveWithCare(Browser browser) {
    browser.click("Save and check");
    browser.seeIn(".outcome:focus", "Not saved");
    browser.inspect("editor");
    browser
        .find("textarea")
        .sendKeys(Keys.BACK_SPACE.toString().repeat(15) + "MAP public.t, TARGET public.nowhere;");
    browser.click("Save and check");
    browser.seeIn(".outcome:focus .notice.bad", "Saved, but it has errors");
    browser.see("The saved parameters of R1 are not in force");
    home.write("conf/r1.prm", home.read("conf/r1.prm") + "-- theirs\n");
    browser.find("textarea").sendKeys("\n-- ours");
    browser.click("Save and check");
    browser.see("Somebody has saved conf/r1.prm");
    assertThat(home.read("conf/r1.prm")).contains("theirs").doesNotContain("ours");

    browser.click("Settings");
    browser.click("Leave");
    browser.see("GLOBALS");
    browser.find("textarea[aria-label$=MGR]").sendKeys(Keys.chord(Keys.CONTROL, "a") + "PORT 7");
    browser.inspect("settings");
    browser.click("Save and check");
    browser.seeIn("dialog", "Without WEBPORT the console ends");
    browser.click("Cancel");
    assertThat(home.read("conf/mgr.prm")).contains("WEBPORT");
    browser.click("Pipelines");
    browser.click("Leave");
  }

  private void connectUnderVerifiedTls(Browser browser) {
    try (Server server = Server.forTests("")) {
      Certificates.enableTls(server, home.path("conf"));
      server.database("postgres").run("CREATE TABLE t (id int PRIMARY KEY)");
      browser.click("New pipeline");
      browser.paste(
          "source-host",
          "postgresql://postgres@localhost:" + server.port() + "/postgres?sslmode=verify-full");
      browser.paste("target-host", "postgresql://" + target.address("postgres"));
      browser.click("Check both");
      browser.seeIn(".outcome:focus", "certificate");
      browser.type("source-authority", "conf/server.crt" + Keys.ENTER);
      browser.click("The whole database");
      browser.click("Continue");
      browser.see("DDLOPTIONS PRIVILEGES", "create the whole schema");
    }
    browser.click("Log out");
    browser.click("Leave");
  }

  private void showAViewerNoForms(Browser browser) {
    browser.logIn("eye");
    browser.see("Only an operator can set up a pipeline");
    browser.go("#/groups/r1/discards");
    browser.see("Changes since its start", "eye is a viewer");
    browser.click("Parameters");
    browser.see("REPERROR");
    assertThat(browser.driver.findElements(By.cssSelector("main form, main textarea, main button")))
        .isEmpty();
    browser.go("#/pipelines/r1");
    browser.see("Check cutover");
    assertThat(browser.driver.findElements(By.cssSelector("main button"))).isEmpty();
    home.stop("e1");
    browser.click("Pipelines");
    browser.see("E1 is stopped, and");
  }

  private void loseManager(Browser browser) {
    Ran.of(new ProcessBuilder("sh", "-c", "kill -STOP " + home.pid("mgr")), "").orFail();
    browser.see("Manager does not answer");
    browser.find(".stale");
    browser.inspect("offline");
    home.kill("mgr");
    browser.click("Log out");
    browser.see("You are still logged in");
  }
}
