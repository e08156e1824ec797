"""From a study's run folders to means and verdicts."""
