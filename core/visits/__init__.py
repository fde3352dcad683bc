"""From GPS fixes to stays and places."""
