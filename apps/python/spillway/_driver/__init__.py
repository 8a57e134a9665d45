"""The driver's side of a job: it ships programs to the engine, and hears how they fare."""
