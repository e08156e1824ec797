"""Orthogonal bases, sums of terms and linear algebra, shared by all domains and knowing none of them."""
