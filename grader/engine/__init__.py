"""Grade one submission: parse the upload, run it in a sandbox, score it and word the feedback."""
