"""The pages of the service. Each module has one blueprint."""
