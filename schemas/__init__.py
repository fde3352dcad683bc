"""The wire records, their validation, and the rules that the engine runs by."""
