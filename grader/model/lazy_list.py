"""A list that is computed on first access."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")

# Shared by all lists: computing one may run an instructor's code, which is not thread-safe.
_COMPUTE_LOCK = threading.RLock()


class LazyList(Sequence[Item]):
    """A read-only list of the items that `compute_items` returns. That is called at most once."""

    def __init__(self, compute_items: Callable[[], list[Item]]) -> None:
        self._compute_items = compute_items
        self._cached_items: list[Item] | None = None

    @property
    def _items(self) -> list[Item]:
        if self._cached_items is None:
            with _COMPUTE_LOCK:
                if self._cached_items is None:
                    self._cached_items = self._compute_items()
        return self._cached_items

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __iter__(self) -> Iterator[Item]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        return self._items == other

    def __repr__(self) -> str:
        return repr(self._items)
