package io.pgtrail.admin.setup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.ManagerParameters;
import io.pgtrail.config.WebRule;
import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.manager.Manager;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads, checks and replaces parameter files for a remote operator, who never sees a secret and
 * stays within the {@link Confinement}.
 */
public final class ParameterEditor {
  private static final Pattern PLACED = Pattern.compile("(.*?), line (\\d+): (.*)");

  private static final String STAND_IN = "x".repeat(32);
  private static final Pattern REARRANGES =
      Pattern.compile("(?im)^\\W*(MACRO|MACROCHAR|INCLUDE|OBEY)\\b");
  private static final Pattern OTHER_CHARSET =
      Pattern.compile("(?is)\\W*CHARSET\\W+(?!UTF-?8)\\w.*");

  /** A finding of CHECK; {@code line} is null unless it is about one of this file's. */
  public record Mark(@Nullable Integer line, Code.Severity severity, String code, String text) {}

  private final Admin admin;
  private final Home home;
  private final String name;
  private final Path file;
  private final Confinement confinement;

  public ParameterEditor(Admin admin, String name) throws IOException {
    this.admin = admin;
    this.home = admin.home();
    this.name = name;
    this.file = admin.files().parameterPath(name);
    this.confinement = new Confinement(home.root());
    if (!file.equals(home.globalsPath())) {
      confinement.requirePath(file.toString(), Confinement.Use.PARAMETERS);
    }
  }

  /** Empty for a file that is yet to be written. */
  public String read() throws IOException {
    return Files.exists(file) ? String.join("\n", admin.files().parameters(name)) + "\n" : "";
  }

  /** Checks the text alone, and asks no server. */
  public List<Mark> check(String masked) throws IOException {
    Path draft = Files.createTempFile(home.temporaryDirectory(), "draft", ".prm");
    try {
      Findings findings = new Findings();
      findings.attempt(
          () -> {
            // The result is not used, since an error in the draft might quote a secret.
            unmask(masked);
            Files.writeString(draft, masked.replace(Secrets.MASK, STAND_IN));
            ParameterFile confined =
                new ParameterFile(draft, home.root(), home.environment(), null, confinement);
            admin.checks().read(name, confined, findings);
            warnOfLockout(confined, findings);
          });
      return marks(findings, home.shorten(draft));
    } finally {
      Files.delete(draft);
    }
  }

  /** Manager takes its file up at once, so this text could end the session that saves it. */
  private void warnOfLockout(ParameterFile draft, Findings findings) throws IOException {
    if (file.equals(home.parameterPath(GroupName.MANAGER))) {
      WebRule wanted = ManagerParameters.read(draft).web();
      Findings stored = new Findings();
      stored.attempt(
          () -> {
            if (!Objects.equals(wanted, Manager.parameters(home).web())) {
              findings.warning(
                  Code.LOCKS_OUT,
                  wanted == null
                      ? "Without WEBPORT the console ends as soon as this is saved."
                      : "The console moves to https://"
                          + wanted.listening()
                          + "/ as soon as this is saved, and everybody has to log in again.",
                  "If you cannot reach it then, the file has to be edited on the Manager's host.");
            }
          });
    }
  }

  /** Returns what tells one save of the file from the next. A hash could give its secrets away. */
  public String version() throws IOException {
    return Files.exists(file) ? Files.getLastModifiedTime(file) + "/" + read().hashCode() : "none";
  }

  /** What {@link #save} has done, and the file's version after it. */
  public record Saved(boolean saved, List<Mark> marks, String version) {}

  /**
   * Saves only a text without errors, since an error could hide what is not allowed. The servers
   * are then checked too.
   */
  public Saved save(String masked, @Nullable String basedOn) throws IOException {
    List<Mark> marks = check(masked);
    if (marks.stream().anyMatch(mark -> mark.severity() == Code.Severity.ERROR)) {
      return new Saved(false, marks, requireNonNullElse(basedOn, version()));
    }
    String saved;
    synchronized (ParameterEditor.class) {
      if (basedOn != null && !basedOn.equals(version())) {
        throw new Fault(
            Code.EDITED_MEANWHILE,
            "Somebody has saved "
                + home.shorten(file)
                + " since you opened it, so your text was not saved.",
            "Copy your changes, open the file again, and make them there.");
      }
      DurableFiles.publish(
          file,
          unmask(masked).getBytes(UTF_8),
          Files.exists(file)
              ? PosixFilePermissions.asFileAttribute(Files.getPosixFilePermissions(file))
              : DurableFiles.OWNER_ONLY);
      saved = version();
    }
    Group group =
        file.equals(home.globalsPath()) ? null : admin.groups().find(HomeFiles.groupOf(name));
    return new Saved(
        true,
        group == null ? marks : marks(admin.checks().group(group), home.shorten(file)),
        saved);
  }

  /** A line that still has its mask stands for the stored one that looks the same. */
  private String unmask(String masked) throws IOException {
    if (OTHER_CHARSET.matcher(masked).matches()) {
      throw at(1).error("the file is saved in UTF-8.", "Remove CHARSET.");
    }
    List<String> stored = Files.exists(file) ? TextInput.lines(file) : List.of();
    List<String> shown = new ArrayList<>(read().lines().limit(stored.size()).toList());
    StringBuilder text = new StringBuilder();
    int number = 0;
    for (String line : masked.lines().toList()) {
      number++;
      int place = line.contains(Secrets.MASK) ? shown.indexOf(line) : -1;
      if (line.contains(Secrets.MASK) && place < 0) {
        throw at(number)
            .error(
                "the line was changed, and still has " + Secrets.MASK + " for its secret.",
                "Type the secret again.");
      }
      text.append(place < 0 ? line : stored.get(place)).append('\n');
      if (place >= 0) {
        shown.set(place, "");
      }
    }
    String whole = text.toString();
    String typed = masked.lines().map(line -> line + "\n").collect(joining());
    // A secret must stay what it was, and not become a value that is shown or sent somewhere.
    if (!whole.equals(typed)
        && (REARRANGES.matcher(typed).find() || !Secrets.mask(whole).equals(Secrets.mask(typed)))) {
      throw at(1)
          .error(
              "a secret cannot be kept beside macros, or in another place.",
              "Type it again, or use the credential store.");
    }
    return whole;
  }

  private Location at(int line) {
    return new Location(home.shorten(file), line);
  }

  private List<Mark> marks(Findings findings, String readAs) {
    String own = home.shorten(file);
    List<Mark> marks = new ArrayList<>();
    for (Findings.Finding finding : findings.all()) {
      List<String> lines = finding.problem().replace(readAs, own).lines().toList();
      // Several errors of one file come under one heading, each with its own remedy.
      boolean isList =
          lines.size() > 1 && lines.stream().skip(1).allMatch(PLACED.asMatchPredicate());
      for (String text :
          isList
              ? lines.subList(1, lines.size())
              : List.of((String.join(" ", lines) + " " + finding.remedy()).strip())) {
        Matcher placed = PLACED.matcher(text);
        boolean isOwn = placed.matches() && placed.group(1).equals(own);
        marks.add(
            new Mark(
                isOwn ? Integer.valueOf(placed.group(2)) : null,
                finding.severity(),
                finding.code(),
                isOwn ? placed.group(3) : text));
      }
    }
    return marks;
  }
}
