package io.pgtrail.web;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Installation;
import io.pgtrail.support.PipelineTestBase;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.StaleElementReferenceException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;

/** The console in headless Chromium. It leaves a picture of each stop in target/screenshots. */
class ConsoleIT extends PipelineTestBase {
  private static final String MARKUP = "<script>alert(1)</script>";
  private ChromeDriver browser;

  @AfterEach
  void closeBrowser() {
    if (browser != null) {
      browser.quit();
    }
  }

  @Test
  void theWizardLeadsToARunningPipelineWhoseAbendIsExplainedAndMended() throws IOException {
    ChromeOptions options =
        new ChromeOptions()
            .setBinary(Site.program("chromium"))
            .addArguments(
                "--headless=new",
                "--no-sandbox",
                "--disable-gpu",
                "--disable-dev-shm-usage",
                "--disable-background-networking",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    options.setAcceptInsecureCerts(true);
    ChromeDriverService driver =
        new ChromeDriverService.Builder()
            .usingDriverExecutable(new File(Site.program("chromedriver")))
            .build();
    String table = "\"" + MARKUP + "\"";
    source.run(
        "CREATE TABLE orders (id int PRIMARY KEY, note text); INSERT INTO orders SELECT generate_series(1, 500)",
        "CREATE TABLE "
            + table
            + " (id int PRIMARY KEY); CREATE TABLE visits (at date); CREATE TABLE left_out (id int PRIMARY KEY)");
    Site site = new Site(home, "");
    browser = new ChromeDriver(driver, options);
    resize(1280, 860);
    browser.get(site.address);

    type("user", "op");
    type("password", "wrong" + Keys.ENTER);
    see("The user or the password is wrong", "login");
    type("password", Site.PASSWORD + Keys.ENTER);
    see("Nothing is replicated yet", "empty");
    click("New pipeline");
    Map.of("source", source, "target", target)
        .forEach(
            (side, database) -> {
              type(side + "-host", "127.0.0.1:" + database.server().port());
              type(side + "-database", side.equals("target") ? "mistyped" : database.name());
              type(side + "-user", "postgres");
            });
    click("Check both");
    see("mistyped", "connections");
    type("target-database", target.name() + Keys.ENTER);
    click("public.left_out");
    see("public." + MARKUP, "tables");
    click("Continue");
    see("copies 4 tables", "review");
    find(By.name("identity")).sendKeys(Keys.SPACE);
    click("Create and start");
    home.awaitWhileRunning(
        "both groups to run",
        () -> browser.findElements(By.cssSelector(".station .badge.good")).size() == 2);
    assertThat(target.query("SELECT count(*), to_regclass('left_out') FROM orders"))
        .isEqualTo("500|");

    source.run(
        "INSERT INTO orders SELECT generate_series(501, 1734)",
        "INSERT INTO " + table + " VALUES (1)",
        "ALTER TABLE " + table + " ADD " + table + " text");
    click("COPY_R");
    see("1,234", "group");
    see("public." + MARKUP, null);
    click("DDL");
    see("ADD COLUMN " + table, "ddl");

    target.run("INSERT INTO " + table + " VALUES (2)");
    source.run("INSERT INTO " + table + " VALUES (2)");
    click("Pipelines");
    see("INSERT on public." + table + " with key (id)=(2) failed", "abend");
    see("What to do: Run VERIFY with REPAIR", null);
    click("Open COPY_R");
    click("Parameters");
    find(By.tagName("textarea")).sendKeys("GROUPTRANSOPZ 1");
    see("Line 5 GROUPTRANSOPZ is not a parameter", "editor");
    target.run("DELETE FROM " + table + " WHERE id = 2");
    click("Start again");
    see("Running", null);
    home.awaitWhileRunning(
        "the row", () -> target.query("SELECT count(*) FROM " + table).equals("2"));
    assertThat(browser.findElements(By.cssSelector("body script"))).isEmpty();

    click("Pipelines");
    click("◐");
    see("WAL kept on the source", "dark");
    resize(390, 1400);
    see("WAL kept on the source", "phone");
    assertThat(browser.executeScript("return document.documentElement.scrollWidth <= innerWidth"))
        .isEqualTo(true);
    home.kill("mgr");
    see("Manager does not answer", "offline");
  }

  private void resize(int width, int height) {
    browser.executeCdpCommand(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
  }

  private WebElement find(By by) {
    return Installation.await()
        .alias(by.toString())
        .until(() -> browser.findElements(by), found -> !found.isEmpty())
        .get(0);
  }

  private void type(String field, String text) {
    WebElement input = find(By.name(field));
    input.clear();
    input.sendKeys(text);
  }

  private void click(String text) {
    Installation.await()
        .ignoreException(StaleElementReferenceException.class)
        .untilAsserted(
            () ->
                find(By.xpath(
                        "//*[self::a or self::button or self::span or self::b][ancestor-or-self::a or ancestor-or-self::button or ancestor::label][text()='"
                            + text
                            + "']"))
                    .click());
  }

  private void see(String text, String picture) throws IOException {
    Installation.await()
        .untilAsserted(
            () -> assertThat(browser.findElement(By.tagName("body")).getText()).contains(text));
    if (picture != null) {
      Files.write(
          Files.createDirectories(Path.of("target/screenshots")).resolve(picture + ".png"),
          browser.getScreenshotAs(OutputType.BYTES));
    }
  }
}
