"""The engine over files and frames, with its state in memory."""
