"""What the commands use to drive and measure nodes."""
