"""One worker beside its peers, on real Kafka and Redis."""
