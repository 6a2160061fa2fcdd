"""Defines the interface through which work reports its progress."""


class Progress:
    """Receives progress reports. This base class ignores them."""

    def start(self, title: str, total: int) -> None:
        """Begins a step that has `total` units of work."""

    def advance(self, amount: int) -> None:
        """Records that `amount` more units of work are done."""

    def note(self, text: str) -> None:
        """Shows a message to the user."""
