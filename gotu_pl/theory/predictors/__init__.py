"""Rules that say what a learner will do on the unseen set."""
