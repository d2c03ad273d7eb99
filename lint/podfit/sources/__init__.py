"""`podfit update` and `podfit fetch`: resolves sources, locks them and puts them into the store."""
