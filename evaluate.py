"""Equivalent to the installed `rppg-evaluate`. See `python evaluate.py --help`."""

from rppg.commands.evaluate import main

if __name__ == "__main__":
    main()
