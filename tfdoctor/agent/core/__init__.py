"""What every observer builds on. Every interpreter loads this file, so it imports nothing."""
