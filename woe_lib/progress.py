"""The interface through which work reports its progress."""


class Progress:
    """This one says nothing."""

    def start(self, title: str, total: int) -> None:
        pass

    def advance(self, amount: int) -> None:
        pass

    def note(self, text: str) -> None:
        pass
