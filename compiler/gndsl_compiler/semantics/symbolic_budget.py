"""Bounds a search by its work, which unlike time gives the same verdicts on every machine."""

from gndsl_compiler.errors import GndslError


class TooLarge(GndslError):
    """The work passed one of the stated limits, which the text names."""


class Budget:
    def __init__(self, limit: float) -> None:
        self.limit, self.spent = limit, 0.0

    def spend(self, work: float) -> None:
        self.spent += work
        if self.spent > self.limit:
            raise TooLarge(f"the search passed the limit of {self.limit:,.0f} moves")
