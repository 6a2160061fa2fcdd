"""One function per check."""
