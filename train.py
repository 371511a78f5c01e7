"""Equivalent to the installed `rppg-train`. See `python train.py --help`."""

from rppg.commands.train import main

if __name__ == "__main__":
    main()
