package io.pgtrail.web;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.postgres.Sql;
import io.pgtrail.support.Installation;
import io.pgtrail.support.PipelineTestBase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;

/** The console in a browser, against real servers. */
class ConsoleIT extends PipelineTestBase {
  private static final String MARKUP = "<script>alert(1)</script>";
  private static final String TABLE = "\"" + MARKUP + "\"";

  @Test
  void aPipelineIsMadeMendedChangedAndRemovedWithoutAShell() throws SQLException {
    source.run(
        "CREATE TABLE orders (id int PRIMARY KEY, note text); INSERT INTO orders SELECT generate_series(1, 500)",
        "CREATE TABLE "
            + TABLE
            + " (id int PRIMARY KEY); CREATE TABLE visits (at date); CREATE TABLE left_out (id int PRIMARY KEY); INSERT INTO left_out VALUES (1)");
    target.run(
        "CREATE SCHEMA shop; CREATE TABLE shop.orders (id int PRIMARY KEY, note text); INSERT INTO shop.orders VALUES (0)");
    try (Browser browser = new Browser(new Site(home, ""))) {
      browser.type("user", "op");
      browser.type("password", "wrong" + Keys.ENTER);
      browser.see("The user or the password is wrong");
      browser.inspect("login");
      browser.logIn("op");
      create(browser);
      mendAnAbend(browser);
      runEachJob(browser);
      remove(browser);
      assertThat(browser.driver.findElements(By.cssSelector("body script"))).isEmpty();
    }
  }

  private void create(Browser browser) throws SQLException {
    browser.click("New pipeline");
    browser.paste(
        "source-host",
        "postgresql://" + source.address("postgres:p%40ss/w@rd") + "?application_name=x");
    assertThat(browser.find("[name=source-password]").getDomProperty("value"))
        .isEqualTo("p@ss/w@rd");
    browser.type(
        "target-host",
        "postgresql://" + target.server().database("mistyped").address("postgres") + Keys.TAB);
    browser.click("Check both");
    browser.seeIn(".outcome:focus", "mistyped");
    assertThat(browser.text()).contains("not used: application_name").doesNotContain("ss/w");
    browser.inspect("connections");
    browser.type("target-database", target.name() + Keys.ENTER);
    browser.click("public.left_out");
    browser.type("schema-1", "shop");
    browser.see("public." + MARKUP);
    browser.inspect("tables");
    browser.click("Back");
    browser.click("Check both");
    browser.click("Continue");
    browser.see(
        "Copy the rows of 4 tables",
        "delete the rows of shop.orders",
        "MAP public.*, TARGET shop.*;");
    List<String> reviewed =
        browser.driver.findElements(By.cssSelector(".file pre")).stream()
            .map(file -> file.getDomProperty("textContent"))
            .toList();
    browser.find("[name=identity]").click();
    browser.find("[name=replace]").click();
    try (Connection open = source.connect()) {
      Sql.execute(open, "SET application_name = blocker; BEGIN; SELECT pg_current_xact_id()");
      browser.click("Create and start");
      browser.see("Waiting for", "blocker");
      browser.inspect("review");
    }
    browser.seeIn("[data-job=SET_UP]", "Done", "Streaming");
    assertThat(
            Stream.of("copy_e.prm", "copy_r.prm", "mgr.d/copy.prm")
                .map(file -> home.read("conf/" + file)))
        .containsExactlyElementsOf(reviewed);
    assertThat(target.query("SELECT count(*), to_regclass('shop.left_out') FROM shop.orders"))
        .isEqualTo("500|");
  }

  private void mendAnAbend(Browser browser) {
    source.run(
        "INSERT INTO orders SELECT generate_series(501, 1734)",
        "INSERT INTO " + TABLE + " VALUES (1)",
        "ALTER TABLE " + TABLE + " ADD " + TABLE + " text");
    browser.go("#/groups/copy_r");
    browser.see("1,234", "public." + MARKUP);
    browser.inspect("group");
    browser.click("DDL");
    browser.see("ADD COLUMN " + TABLE);
    browser.inspect("ddl");
    home.write("conf/mgr.d/copy.prm", "");
    browser.click("Pipelines");
    Installation.await()
        .until(() -> !pipeline.shell("SEND MANAGER GETPURGEOLDEXTRACTS").contains("copy_"));
    target.run("INSERT INTO shop." + TABLE + " VALUES (2)");
    source.run("INSERT INTO " + TABLE + " VALUES (2)");
    browser.see("with key (id)=(2) failed", "What to do: Run VERIFY with REPAIR");
    browser.inspect("abend");
    browser.click("Open COPY_R");
    browser.see("Changes in its last run", "1,234");
    browser.clickAndAgree("Repair");
    browser.seeIn("[data-job=REPAIR]", "Done", "START REPLICAT COPY_R");
    browser.go("#/groups/COPY_R/report");
    browser.click("Show earlier reports");
    browser.see("PROCESS ABENDING");
    browser.inspect("report");
  }

  private void runEachJob(Browser browser) {
    target.run("DELETE FROM shop.orders WHERE id = 7");
    browser.click("Pipelines");
    browser.click("Manage");
    browser.click("Verify");
    browser.seeIn("[data-job=VERIFY]", "Failed", "missing: (id) = (7)");
    browser.click("Pipelines");
    browser.see("The last VERIFY", "1 table not proven equal");
    browser.inspect("overview");
    browser.click("Manage");
    browser.clickAndAgree("Reload");
    browser.seeIn("[data-job=RELOAD]", "Done");
    assertThat(target.query("SELECT count(*) FROM shop.orders")).isEqualTo("1734");
    browser.click("Add tables");
    browser.click("public.left_out");
    browser.inspect("add-tables");
    browser.click("Add and load");
    browser.seeIn("[data-job=ADD_TABLES]", "Done", "shop.left_out");
    source.run("INSERT INTO left_out VALUES (2)");
    home.awaitWhileRunning(
        "the new table's rows",
        () -> target.query("SELECT count(*) FROM shop.left_out").equals("2"));
    browser.click("Check cutover");
    browser.seeIn("[data-job=CHECK_CUTOVER]", "Done");
    browser.click("Restart");
    browser.seeIn("[data-job=RESTART]", "Done", "RESTART REPLICAT COPY_R");
  }

  private void remove(Browser browser) throws SQLException {
    try (Connection open = target.connect()) {
      Sql.execute(open, "BEGIN; LOCK shop.orders");
      browser.click("Verify");
      browser.seeIn("[data-job=VERIFY]", "Running");
      browser.reload();
      browser.find("[data-job=VERIFY] progress");
      browser.inspect("pipeline");
      home.kill("mgr");
    }
    home.startManager();
    browser.logIn("op");
    browser.seeIn("[data-job=VERIFY]", "cut short");
    browser.seeIn("[data-job=RELOAD]", "Done");
    browser.click("Remove");
    browser.seeIn("dialog", "the slot pgtrail_copy_e_");
    browser.inspect("remove");
    browser.click("Cancel");
    assertThat(pipeline.sourceFootprint()).startsWith("1|");
    browser.clickAndAgree("Remove");
    browser.see("This pipeline is gone");
    assertThat(pipeline.sourceFootprint()).isEqualTo("0|0");
  }
}
