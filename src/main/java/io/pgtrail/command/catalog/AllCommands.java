package io.pgtrail.command.catalog;

import io.pgtrail.command.Command;
import java.util.List;
import java.util.stream.Stream;

/** Lists all commands, in the order of HELP and of the manual. */
public final class AllCommands {
  public static final List<Command> COMMANDS =
      Stream.of(
              HomeCommands.COMMANDS,
              CredentialCommands.COMMANDS,
              WalletCommands.COMMANDS,
              TrandataCommands.COMMANDS,
              ExtractCommands.COMMANDS,
              TrailCommands.COMMANDS,
              ReplicatCommands.COMMANDS,
              GroupCommands.COMMANDS,
              PeerCommands.COMMANDS,
              ConnectCommands.COMMANDS,
              UserCommands.COMMANDS,
              CheckCommands.COMMANDS,
              MigrationCommands.COMMANDS,
              CutoverCommands.COMMANDS,
              DdlCommands.COMMANDS,
              ProcessCommands.COMMANDS,
              InfoCommands.COMMANDS,
              StatsCommands.COMMANDS,
              SendCommands.COMMANDS,
              ShellCommands.COMMANDS)
          .flatMap(List::stream)
          .toList();

  private AllCommands() {}
}
