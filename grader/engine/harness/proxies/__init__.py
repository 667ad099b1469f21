"""Remote calls between the process that runs an instructor's tests and a student's process.

The grader relays each message. A message from the student's process may be forged, so it is
decoded into plain values and proxies only.
"""
