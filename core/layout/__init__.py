"""The dtypes of a user's record. They are the stored format, and import no topic."""
