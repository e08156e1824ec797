"""Sites with unordered letters, where the degree of a term is the number of its sites."""
