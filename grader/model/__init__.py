"""The immutable types that the other packages exchange."""
