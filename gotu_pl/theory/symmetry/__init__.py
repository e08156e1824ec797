"""Groups that act on a domain, and the search for those that a sample has."""
