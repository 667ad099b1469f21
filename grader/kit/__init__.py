"""Build the kit that students receive: a stub, a notebook, a handout and a self-check."""
