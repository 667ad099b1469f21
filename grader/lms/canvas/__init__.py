"""Grade a Canvas assignment's submissions, and post grades and feedback, through its REST API."""
