"""Write the feedback for the verdicts of `grader.engine.judge`. Nothing here affects a score.

Feedback on a hidden case quotes none of its values.
"""
