"""What a user can say about how a table was saved."""

import attrs


@attrs.frozen(kw_only=True)
class Dialect:
    """Each field is the command line's option of the same name."""

    sep: str | None = None
    no_quotes: bool = False
    no_header: bool = False
    encoding: str = "utf-8"
    sheet: str | None = None
    skip: int = 0
    footer: int = 0
    decimal: str | None = None
    thousands: str | None = None
    dates: str | None = None
    na: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    number: tuple[str, ...] = ()
