"""`buildimpact completion`"""

import click
from click.shell_completion import get_completion_class

from buildimpact.cli import buildimpact


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def completion(shell: str) -> None:
    """Print a script that lets the Tab key complete commands and flags.

    Save the script where your shell reads it, and open a new shell. It asks the program for the choices each
    time, so it stays right after an upgrade.

    \b
    Examples:
      buildimpact completion bash > ~/.buildimpact.bash && echo '. ~/.buildimpact.bash' >> ~/.bashrc
      buildimpact completion zsh > ~/.buildimpact.zsh && echo '. ~/.buildimpact.zsh' >> ~/.zshrc
      buildimpact completion fish > ~/.config/fish/completions/buildimpact.fish
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(buildimpact, {}, "buildimpact", "_BUILDIMPACT_COMPLETE").source())
