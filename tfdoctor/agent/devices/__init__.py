"""The devices that the program made, and their memory."""
