"""Everything that is particular to the Boolean cube."""
