"""Reading a user's table as a task."""
