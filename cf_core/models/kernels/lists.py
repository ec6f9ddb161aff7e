"""Kernels that add up list scores, one user at a time, and keep the best."""

from typing import NamedTuple

import numpy as np

from cf_core.data import Floats, Ints, Mask, Sparse, unsigned
from cf_core.models.kernels.compiling import kernel, signed, summing_kernel
from cf_core.models.kernels.neighbors import SMALLEST, best

STRIP = 512  # Columns, so that four strips of a table fit in the processor's nearest cache


class Product(NamedTuple):
    """left·right, in which two negatives add nothing: what an opposite dislikes is seldom good."""

    left: Sparse
    right: Sparse

    @staticmethod
    def nothing(users: int) -> Product:
        return Product(Sparse.empty(users, 0), Sparse.empty(0, 0))


class Evidence(NamedTuple):
    """A line for each user: `table` over the items in `columns`, plus a product for each side.

    An item that none of them reaches, or that is NaN in the table, has none. Each item's sum is
    multiplied by its `lift`, unless that is empty.
    """

    table: Floats
    columns: Ints
    products: tuple[Product, Product]
    lift: Floats

    @staticmethod
    def product(left: Sparse, right: Sparse) -> Evidence:
        products = Product(left, right), Product.nothing(left.height)
        return Evidence(np.empty((left.height, 0)), unsigned([]), products, np.empty(0))

    @staticmethod
    def of_table(scores: Floats) -> Evidence:
        table = np.ascontiguousarray(scores, dtype=float)
        columns = unsigned(np.arange(table.shape[1]))
        return Evidence.nothing(*table.shape)._replace(table=table, columns=columns)

    @staticmethod
    def nothing(users: int, items: int) -> Evidence:
        return Evidence.product(Sparse.empty(users, 0), Sparse.empty(0, items))


class Prior(NamedTuple):
    """score = (evidence + the user's weight·liking)·factor. `order` is by falling liking·factor."""

    liking: Floats
    factors: Floats
    order: Ints


@kernel
def _add_up(evidence: Evidence, line: int, sums: Floats, marks: Ints, reached: Ints) -> int:
    """Lists in `reached` the items that have evidence, and marks them with the `line`."""
    count = np.uint32(0)
    for place in range(len(evidence.columns)):
        item, value = evidence.columns[place], evidence.table[line, place]
        if not np.isnan(value):
            sums[item], marks[item], reached[count] = value, line, item
            count = np.uint32(count + 1)
    for product in evidence.products:
        left, (starts, items, values, _) = product
        for entry in range(left.indptr[line], left.indptr[line + 1]):
            middle, weight = left.indices[entry], left.data[entry]
            least = 0.0 if weight < 0 else -np.inf
            for p in range(starts[middle], starts[middle + 1]):
                item = reached[count] = items[p]
                count = np.uint32(count + (marks[item] != line))
                marks[item] = line
                sums[item] += weight * max(values[p], least)
    if len(evidence.lift):
        for item in reached[:count]:
            sums[item] *= evidence.lift[item]
    return signed(count)


@kernel
def top_items(
    evidence: Evidence, prior: Prior, weights: Floats, seen: Sparse, allowed: Mask, n: int
) -> tuple[Ints, Floats, Mask]:
    """Each line's `n` best unseen items, unsorted: items (or -1), scores, and which have backing.

    Of the items without evidence only the first n can matter, so the rest are never looked at.
    """
    size, lines = len(allowed), len(weights)
    items, listed = np.full((lines, n), -1), np.full((lines, n), -np.inf)
    backed = np.zeros((lines, n), np.bool_)
    sums = np.zeros(size)
    marks = np.full(size, -1, np.int32)
    open_ = allowed.copy()
    reached = np.empty(size + 1, np.uint32)
    kept = np.empty(size + 1, np.uint32)
    scores = np.empty(size)
    ties = np.empty(size)
    work = np.empty(2 * size + 2)
    for line in range(lines):
        rated = seen.indices[seen.indptr[line] : seen.indptr[line + 1]]
        for item in rated:
            open_[item] = False
        count = with_evidence = _add_up(evidence, line, sums, marks, reached)
        for item in prior.order:
            if count == with_evidence + n:
                break
            if open_[item] and marks[item] != line:
                reached[count] = item
                count += 1
        for p in range(count):
            item = reached[p]
            score = (sums[item] + weights[line] * prior.liking[item]) * prior.factors[item]
            scores[p] = score if open_[item] else -np.inf
            ties[p] = -signed(item) if p < with_evidence else -size - p
        for rank in range(best(scores, ties, kept, work, count, n, -1e300)):
            at = kept[rank]
            items[line, rank], listed[line, rank] = reached[at], scores[at]
            backed[line, rank] = (
                sums[reached[at]] > SMALLEST if weights[line] else at < with_evidence
            )
        for item in reached[:with_evidence]:
            sums[item] = 0.0
        for item in rated:
            open_[item] = allowed[item]
    return items, listed, backed


@kernel
def evidence_for(evidence: Evidence, asked: Sparse) -> Floats:
    """The evidence for each entry of `asked`, or 0."""
    found, sums = np.empty(len(asked.indices)), np.zeros(asked.width)
    marks = np.full(asked.width, -1, np.int32)
    reached = np.empty(asked.width + 1, np.uint32)
    for line in range(len(asked.indptr) - 1):
        count = _add_up(evidence, line, sums, marks, reached)
        for entry in range(asked.indptr[line], asked.indptr[line + 1]):
            found[entry] = sums[asked.indices[entry]]
        for item in reached[:count]:
            sums[item] = 0.0
    return found


@kernel
def add_product(left: Sparse, right: Sparse, out: Floats, diagonal: int) -> None:
    """Adds left·right to `out`. The first line stops at column `diagonal`, the next one further."""
    starts, columns, values, _ = right
    for line in range(len(left.indptr) - 1):
        sums = out[line]
        last = diagonal + line
        for entry in range(left.indptr[line], left.indptr[line + 1]):
            middle, weight = left.indices[entry], left.data[entry]
            for p in range(starts[middle], starts[middle + 1]):
                if columns[p] > last:
                    break
                sums[columns[p]] += weight * values[p]


@summing_kernel
def times_table(lines: Sparse, table: Floats) -> Floats:
    """lines·table, a strip of columns at a time which stays in the processor's cache."""
    starts, rows, values, _ = lines
    out = np.zeros((len(starts) - 1, table.shape[1]))
    for first in range(0, table.shape[1], STRIP):
        for line in range(len(out)):
            sums = out[line, first : first + STRIP]
            entry = signed(starts[line])
            end = starts[line + 1]
            while entry + 4 <= end:  # Four at once, which spares three passes over the sums.
                a, b = table[rows[entry], first:], table[rows[entry + 1], first:]
                c, d = table[rows[entry + 2], first:], table[rows[entry + 3], first:]
                p = values[entry]
                q = values[entry + 1]
                r = values[entry + 2]
                s = values[entry + 3]
                for j in range(len(sums)):
                    sums[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
                entry += 4
            for rest in range(entry, end):
                a, p = table[rows[rest], first:], values[rest]
                for j in range(len(sums)):
                    sums[j] += p * a[j]
    return out
