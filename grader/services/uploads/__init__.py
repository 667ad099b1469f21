"""What students send to the service, and the queue that grades it."""
