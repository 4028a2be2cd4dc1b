package io.pgtrail.command.catalog;

import static java.util.stream.Collectors.joining;

import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.log.Log;
import io.pgtrail.trail.encryption.Wallet;
import java.io.IOException;
import java.util.List;

/** The commands for the master keys of encrypted trails. */
final class WalletCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "ADD MASTERKEY",
              "",
              "Creates the wallet with its first master key, which ENCRYPTTRAIL needs. Back the wallet up: without it no encrypted file can be read.",
              Policy.CHANGE,
              words -> WalletCommands::add),
          new Command(
              "RENEW MASTERKEY",
              "",
              "Adds a master key for the trail files that are begun from now on. The older keys stay, for the older files.",
              Policy.CHANGE,
              words -> WalletCommands::renew),
          new Command(
              "INFO MASTERKEY",
              "",
              "Lists the master keys, without their secrets.",
              Policy.QUERY,
              words -> WalletCommands::list),
          new Command(
              "CREATE WALLET",
              "",
              "Has nothing to do: ADD MASTERKEY creates the wallet.",
              Policy.QUERY,
              WalletCommands::needless),
          new Command(
              "OPEN WALLET",
              "",
              "Has nothing to do: each process opens the wallet when it needs a key.",
              Policy.QUERY,
              WalletCommands::needless));

  private WalletCommands() {}

  private static void add(Session session) throws IOException {
    Wallet wallet = session.home().wallet();
    if (wallet.keys().isEmpty()) {
      showNew(wallet, session);
    } else {
      session.show(
          wallet.keys().get(wallet.keys().size() - 1),
          wallet.file() + " has a master key already. RENEW MASTERKEY adds a newer one.");
    }
  }

  private static void renew(Session session) throws IOException {
    Wallet wallet = session.home().wallet();
    if (wallet.keys().isEmpty()) {
      throw new Fault(
          Code.MASTER_KEY, wallet.file() + " has no master key to renew.", "Run ADD MASTERKEY.");
    }
    showNew(wallet, session);
  }

  private static void showNew(Wallet wallet, Session session) throws IOException {
    Wallet.MasterKey key = wallet.add();
    session.show(
        key,
        "Master key version %s added. Back up %s: the files that it encrypts cannot be read without it."
            .formatted(key.version(), wallet.file()));
  }

  private static void list(Session session) throws IOException {
    Wallet wallet = session.home().wallet();
    List<Wallet.MasterKey> keys = wallet.keys();
    String lines =
        keys.stream()
            .map(
                key ->
                    InfoText.format(
                        "\n  Version %-3d %s  created %s  %s",
                        key.version(),
                        key.id(),
                        Log.time(key.created()),
                        key.version() == keys.size() ? "Current" : "Available"))
            .collect(joining());
    session.show(
        keys,
        keys.isEmpty()
            ? wallet.file() + " has no master key. ADD MASTERKEY creates one."
            : "Master keys in " + wallet.file() + ":" + lines);
  }

  private static Action needless(Words words) {
    words.note("The wallet is created by ADD MASTERKEY, and opened whenever a key is needed.");
    return Action.NOTHING;
  }
}
