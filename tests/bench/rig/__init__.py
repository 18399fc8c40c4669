"""What the benchmark runs the functions on."""
