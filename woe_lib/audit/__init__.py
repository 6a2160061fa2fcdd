"""What each stage of an audit does."""
