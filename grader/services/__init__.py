"""The use cases that every interface calls. This is the only package that uses `grader.storage`.

A function that takes a `Transaction` does all its work in it, as `transaction.actor`. One that
takes the `Offering` has slow steps, and opens short transactions between them.
"""
