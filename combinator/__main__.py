"""`python -m combinator`."""

from combinator.tools.cli.commands import main

if __name__ == "__main__":
    main(prog_name="combinator")
