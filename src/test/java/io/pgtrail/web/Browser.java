package io.pgtrail.web;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Installation;
import io.pgtrail.support.Scale;
import io.pgtrail.support.Scratch;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.StaleElementReferenceException;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;

/** Headless Chromium on a console. The long tests leave pictures in target/screenshots. */
final class Browser implements AutoCloseable {
  private static final Path PICTURES = Path.of("target/screenshots");

  final ChromeDriver driver;

  Browser(Site site) {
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
    driver =
        new ChromeDriver(
            new ChromeDriverService.Builder()
                .usingDriverExecutable(new File(Site.program("chromedriver")))
                .build(),
            options);
    resize(1280);
    driver.get(site.address);
  }

  void logIn(String user) {
    type("user", user);
    type("password", Site.PASSWORD + Keys.ENTER);
    see("Log out");
  }

  void go(String address) {
    driver.executeScript("location.hash = arguments[0]", address);
  }

  void reload() {
    driver.navigate().refresh();
  }

  private void resize(int width) {
    driver.executeCdpCommand(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", 860, "deviceScaleFactor", 1, "mobile", false));
  }

  WebElement find(String selector) {
    return Installation.await()
        .alias(selector)
        .until(() -> driver.findElements(By.cssSelector(selector)), found -> !found.isEmpty())
        .get(0);
  }

  void type(String field, String text) {
    WebElement input = find("[name=" + field + "]");
    input.clear();
    input.sendKeys(text);
  }

  void paste(String field, String text) {
    driver.executeScript(
        """
        const clipboardData = new DataTransfer();
        clipboardData.setData('text', arguments[1]);
        arguments[0].dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }));
        """,
        find("[name=" + field + "]"),
        text);
  }

  /** Clicks the link, button or label with this text; in the dialog if one is open. */
  void click(String text) {
    By wanted =
        By.xpath(
            "//*[self::a or self::button or self::span or self::b][ancestor-or-self::a or ancestor-or-self::button or ancestor::label]"
                + "[not(@disabled)][ancestor::dialog or not(//dialog)][text()='"
                + text
                + "']");
    Installation.await()
        .alias(text)
        .ignoreExceptionsInstanceOf(WebDriverException.class)
        .untilAsserted(() -> driver.findElement(wanted).click());
  }

  /** Clicks a button, and agrees to the question that it must ask. */
  void clickAndAgree(String text) {
    click(text);
    find("dialog");
    click(text);
  }

  String text() {
    return driver.findElement(By.tagName("body")).getText();
  }

  void see(String... texts) {
    Installation.await().untilAsserted(() -> assertThat(text()).contains(texts));
  }

  void seeIn(String selector, String... texts) {
    Installation.await()
        .ignoreException(StaleElementReferenceException.class)
        .untilAsserted(() -> assertThat(find(selector).getText()).contains(texts));
  }

  /**
   * No screen may be wider than a phone, or name an option of the shell. The long tests picture
   * both widths and themes.
   */
  void inspect(String name) {
    assertThat(text().replaceAll("Written by pgtrail replicate.*", ""))
        .doesNotContainPattern(" --[a-z]{3}");
    for (int width : List.of(390, 1280)) {
      resize(width);
      assertThat(driver.executeScript("return document.documentElement.scrollWidth <= innerWidth"))
          .as("whether %s fits %d pixels", name, width)
          .isEqualTo(true);
      for (String theme : Scale.IS_LONG ? List.of("dark", "light") : List.<String>of()) {
        driver.executeScript("document.documentElement.dataset.theme = arguments[0]", theme);
        picture(name + "-" + width + "-" + theme, width);
      }
    }
  }

  private void picture(String name, int width) {
    Object height = driver.executeScript("return document.documentElement.scrollHeight");
    Object data =
        driver
            .executeCdpCommand(
                "Page.captureScreenshot",
                Map.of(
                    "captureBeyondViewport",
                    true,
                    "clip",
                    Map.of("x", 0, "y", 0, "width", width, "height", height, "scale", 1)))
            .get("data");
    Scratch.unchecked(
        () ->
            Files.write(
                Files.createDirectories(PICTURES).resolve(name + ".png"),
                Base64.getDecoder().decode(data.toString())));
  }

  @Override
  public void close() {
    driver.quit();
  }
}
