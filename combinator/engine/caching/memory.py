"""The units of work that an estimator keeps between fits, for `warm_start`."""

from typing import Any


class Memory:
    """A cache in this process. It also keeps the seed, without which nothing could be reused."""

    def __init__(self) -> None:
        self.seed: int | None = None
        self._earlier: dict[str, bytes] = {}
        self._latest: dict[str, bytes] = {}
        self._was_of_use = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Memory, ()

    def read(self, key: str) -> bytes | None:
        self._was_of_use |= key in self._earlier
        return self._earlier.get(key) or self._latest.get(key)

    def write(self, key: str, content: bytes) -> None:
        self._latest[key] = content

    def end_fit(self) -> None:
        """A fit that reused nothing was probably on other rows, so the earlier units go."""
        self._earlier = self._earlier | self._latest if self._was_of_use else self._latest
        self._latest, self._was_of_use = {}, False
