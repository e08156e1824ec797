"""Sphinx's settings for `make docs`.

The source folder is the repository's root, so that a relative link means the same in the site as in the plain files.
A link to a file that is no page, such as a config, becomes a download, and fails the build if the file is missing.
"""

project = "gotu_pl"
extensions = ["myst_parser"]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs", "docs/**"]

myst_heading_anchors = 4  # GitHub's anchors, down to this level of heading
smartquotes = False  # or --flag would get a dash

html_theme = "furo"
html_title = "gotu_pl"
html_show_copyright = False
html_copy_source = False
html_use_index = False
html_extra_path = ["redirect/index.html"]
