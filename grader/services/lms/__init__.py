"""Canvas's API and LTI, on one ledger of sent scores."""
