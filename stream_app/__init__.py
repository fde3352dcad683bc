"""All I/O: agents, Kafka, stores, files, the web and the command line."""
