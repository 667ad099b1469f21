"""The LTI 1.3 protocol: launches, deep linking, registration and scores. It stores nothing."""
