"""How well people keep to their usual places, hour by hour."""
