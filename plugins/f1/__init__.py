"""What is particular to motor racing."""
