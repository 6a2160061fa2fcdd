"""The stages of an audit, and the runners that execute them."""
