"""Equivalent to the installed `rppg-explain`. See `python explain.py --help`."""

from rppg.commands.explain import main

if __name__ == "__main__":
    main()
