"""The log: Kafka's topics, or the tables that stand in for them on one machine."""
