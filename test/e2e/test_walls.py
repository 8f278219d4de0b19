"""What is particular to each wall."""
