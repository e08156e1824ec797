"""The language of targets and seen sets. Text is parsed by a whitelist, and never run as Python."""
