"""Real workers, Kafka and Redis under seeded faults, compared with a fault-free run over the same log."""
