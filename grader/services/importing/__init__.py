"""Grade a download or one file, and store it: the work of `grader grade` and `grader report`."""
