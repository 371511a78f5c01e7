from itertools import islice

import pytest

from rppg.errors import UserError
from rppg.parallel import prefetch_items


def yield_then_raise(item_count):
    yield from range(item_count)
    raise UserError("The input is truncated.")


def test_prefetching_preserves_the_order():
    assert list(prefetch_items(range(5), 3)) == [0, 1, 2, 3, 4]


def test_prefetching_raises_an_error_after_the_preceding_items():
    items = prefetch_items(yield_then_raise(5), 3)
    assert list(islice(items, 5)) == [0, 1, 2, 3, 4]
    with pytest.raises(UserError, match="truncated"):
        next(items)
