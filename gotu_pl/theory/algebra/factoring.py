"""A list of points as a product of shorter lists."""

from collections.abc import Iterator

import numpy as np

from gotu_pl.theory.algebra.elimination import Matrix


def independent_parts(rows: Matrix) -> Iterator[tuple[list[int], Matrix]]:
    """Each column that is independent of the others as a list of its own, and then the rest: the columns and rows.

    The rows (n, k) are distinct, and hold natural numbers.
    """
    tied, codes = list(range(rows.shape[1])), None
    strides = np.array([1, *(top + 1 for top in rows.max(0).tolist())], dtype=object).cumprod()
    strides = strides.astype(np.int64 if strides[-1] < 2**63 else object)
    for column in tied.copy():
        values, counts = np.unique(rows[:, column], return_counts=True)
        if len(tied) == 1 or counts.min() < counts.max():
            continue
        if len(values) > 1:
            # The column is independent of the others if each of its values goes with the same rows of theirs.
            codes = sum(rows[:, at].astype(strides.dtype) * strides[at] for at in tied) if codes is None else codes
            others = codes - rows[:, column].astype(strides.dtype) * strides[column]
            first, *rest = (rows[:, column] == value for value in values)
            expected = np.sort(others[first])
            if not all(np.array_equal(np.sort(others[chosen]), expected) for chosen in rest):
                continue
            rows, codes = rows[first], others[first]
        yield [column], values[:, None]
        tied.remove(column)
    yield tied, rows[:, tied]
