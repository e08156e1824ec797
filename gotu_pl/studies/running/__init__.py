"""Running a study's points, in workers or under Slurm."""
