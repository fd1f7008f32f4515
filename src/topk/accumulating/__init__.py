"""What an Accumulator is made of."""
