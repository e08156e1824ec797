"""The `gotu` command, one file a subcommand."""
