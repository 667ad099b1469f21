"""Run the ordinary tests of an assignment on one submission, with two sandboxed processes."""
