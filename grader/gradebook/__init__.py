"""Pure grade computation and identity matching. Nothing here reads a file or a database."""
