"""Other programs and reference implementations that experiments compare against."""
