"""Machine code, kept between processes and addressed by its content."""
