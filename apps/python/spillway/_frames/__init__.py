"""What the classes of spillway.sql do. They build the engine's queries, and compute nothing."""
