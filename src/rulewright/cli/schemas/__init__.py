"""The `--json` object of each command. Keys are released names, so each is written out here."""
