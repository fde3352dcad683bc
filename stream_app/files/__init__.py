"""Files of events, as people really have them. `reading.read_events` is the way in."""
