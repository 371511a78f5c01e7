"""The command line. Commands import heavy libraries only after parsing, so --help is fast."""
