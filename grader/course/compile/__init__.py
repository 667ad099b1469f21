"""Compile specs, solutions and a seed into an `Assignment`.

Stored scores depend on the drawn cases. The strings that seed the generator, and the order in
which values are drawn from it, must therefore never change.
"""
