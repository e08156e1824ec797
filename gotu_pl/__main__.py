"""`python -m gotu_pl` is the `gotu` command."""

import sys

from gotu_pl.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
