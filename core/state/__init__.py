"""One user's state, as a flat record that the store keeps byte for byte."""
