"""What a study file says: its grid, figures and claims."""
