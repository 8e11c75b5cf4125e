"""The errors that the package raises on purpose."""


class InputError(ValueError):
    """An argument or a file cannot be used. The message is one line that names it and the cause."""


class InvariantError(InputError):
    """A value breaks a rule of the model: `rule` is the rule's code and `place` says where."""

    def __init__(self, rule: str, place: str) -> None:
        super().__init__(rule, place)
        self.rule = rule
        self.place = place

    def __str__(self) -> str:
        return f"invariant {self.rule} is broken: {self.place}"
