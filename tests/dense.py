"""The formulas of docs/methods.md on a dense users × items matrix, with nothing from cf_core."""

from itertools import product
from typing import NamedTuple

import numpy as np


def biases(matrix, known, reg_user=5, reg_item=5):
    """Users from number `known` on are newcomers, who have no part in the items' biases."""
    mean, rated = np.nanmean(matrix[:known]), ~np.isnan(matrix)
    user = np.zeros(len(matrix))
    for _ in range(10):
        excess = np.nansum((matrix - mean - user[:, None])[:known], axis=0)
        item = excess / (rated[:known].sum(0) + reg_item)
        user = np.nansum(matrix - mean - item, axis=1) / (rated.sum(1) + reg_user)
    return mean, user, item


def fitted_penalties(matrix):
    """Where the empirical Bayes update of each side's penalty comes to rest."""
    rated, regs = ~np.isnan(matrix), [5, 5]
    for _ in range(60):
        mean, user, item = biases(matrix, None, *regs)
        used = [
            np.sum(n / (n + reg)) for n, reg in zip((rated.sum(1), rated.sum(0)), regs, strict=True)
        ]
        noise = np.nansum((matrix - mean - user[:, None] - item) ** 2) / (rated.sum() - sum(used))
        regs = [noise * g / (b @ b) for g, b in zip(used, (user, item), strict=True)]
    return regs


def recent(times, rated, half_life):
    """Each rating's weight by its age, over the mean of those weights."""
    ages = (times[rated] > times[..., None]).mean(axis=-1)
    fading = 2 ** (-ages / half_life) * rated
    return fading / fading[rated].mean()


def oriented(matrix, side, known=None):
    """The rows that are compared, their bias estimates, and their own biases."""
    mean, user, item = biases(matrix, known)
    estimate = mean + user[:, None] + item
    return (matrix.T, estimate.T, item) if side == "item" else (matrix, estimate, user)


def training(side, known):
    """The part of the rows that is not a newcomer's."""
    return np.s_[:, :known] if side == "item" else np.s_[:known, :]


def ratio(above, below):
    return above / below if below > 1e-12 else 0.0


def similarities(rows, estimate, measure, trained=np.s_[:, :]):
    rows, estimate = rows[:, trained[1]], estimate[:, trained[1]]
    residuals, rated = rows - estimate, ~np.isnan(rows)
    values = {
        "centered": rows - np.nanmean(rows, axis=1, keepdims=True),
        "pearson_overall": rows - np.nanmean(rows, axis=1, keepdims=True),
        "adjusted": rows - np.nanmean(rows[trained], axis=0),
        "residual": residuals,
        "pearson_baseline": residuals,
    }.get(measure, rows)

    prior = 4 * np.nanvar(residuals[trained]) if measure == "residual" else 0

    def between(a, b):
        both = rated[a] & rated[b]
        x, y = values[a, both], values[b, both]
        if not both.any():
            return 0.0
        if measure == "jaccard":
            return both.sum() / (rated[a] | rated[b]).sum()
        if measure == "msd":
            return 1 / (1 + np.mean((x - y) ** 2))
        if measure in ("cosine", "centered", "residual"):
            return ratio(x @ y, np.sqrt(np.prod(np.nansum(values[[a, b]] ** 2, axis=1) + prior)))
        if measure == "pearson":
            x, y = x - x.mean(), y - y.mean()
        return ratio(x @ y, np.sqrt((x @ x) * (y @ y)))

    everyone = range(len(rows))
    return np.array([[between(a, b) for b in everyone] for a in everyone]), 1 * rated @ rated.T


def best(candidates, similarity, overlap, k):
    kept = [n for n in candidates if similarity[n] > 1e-9]
    return sorted(kept, key=lambda n: (-round(similarity[n], 11), -overlap[n], n))[:k]


def knn(
    matrix,
    side,
    similarity,
    center,
    k,
    shrinkage,
    min_overlap,
    damping,
    known=None,
    neighborhood="adaptive",
):
    (rows, estimate, _), trained = oriented(matrix, side, known), training(side, known)
    s, overlap = similarities(rows, estimate, similarity, trained)
    if shrinkage:
        s = s * (overlap - 1).clip(0) / ((overlap - 1).clip(0) + shrinkage)
    means = np.nanmean(rows[:, trained[1]], axis=1, keepdims=True) + np.zeros(rows.shape)
    centers = {"none": 0 * means, "bias": estimate}.get(center, means)
    sigma = np.nanstd(rows[:, trained[1]], axis=1) if center == "zscore" else np.ones(len(rows))
    sigma[sigma < 1e-9] = np.nanstd(rows[trained])
    out = np.empty(rows.shape)
    for t, c in np.ndindex(rows.shape):
        pool = [n for n in np.flatnonzero(~np.isnan(rows[trained[0], c])) if n != t]
        among = set(range(len(rows[trained]))) - {t} if neighborhood == "fixed" else pool
        near = best([n for n in among if overlap[t, n] >= min_overlap], s[t], overlap[t], k)
        near = [n for n in near if n in pool]
        terms = s[t, near] @ ((rows[near, c] - centers[near, c]) / sigma[near])
        out[t, c] = centers[t, c] + sigma[t] * ratio(terms, s[t, near].sum() + damping)
        if center == "none" and not near:
            out[t, c] = np.nanmean(rows[trained])
    return (out.T if side == "item" else out).clip(np.nanmin(rows), np.nanmax(rows))


def learned_kernel(residuals, variance, caution):
    x, rated = np.nan_to_num(residuals), 1.0 * ~np.isnan(residuals)
    x = x / np.sqrt((x**2).sum(axis=1, keepdims=True) + caution * variance)
    rated = rated / np.sqrt(rated.sum(axis=1, keepdims=True) + 3)
    return x @ x.T + rated @ rated.T


def learned(matrix, side, ridge, caution, traits, k=None, known=None):
    (rows, estimate, bias), trained = oriented(matrix, side, known), training(side, known)
    residuals, rated = rows - estimate, ~np.isnan(rows)
    variance, out = np.nanvar(residuals[trained]), estimate.copy()
    logs = np.repeat(np.log1p(rated[trained].sum(axis=1)), rated[trained].sum(axis=1))
    seen = residuals[:, trained[1]]
    overall = learned_kernel(seen, variance, caution)
    for c in range(rows.shape[1]):
        left_out = np.arange(seen.shape[1]) == c
        others, own = seen[:, ~left_out], np.nansum(seen[:, left_out], axis=1)
        counts = (~np.isnan(others)).sum(axis=1)
        quality = (bias - own / (counts + 5)) * (counts > 0)
        fewest = np.log(rated[trained].sum(axis=1).min())
        popularity = (np.log1p(counts).clip(min=fewest) - logs.mean()) / max(logs.std(), 0.5)
        if known and side == "user":
            popularity[known:] = 0
        system = learned_kernel(others, variance, caution) + traits * (
            0.2 * np.outer(quality, quality) / variance + 0.04 * np.outer(popularity, popularity)
        )
        for t in range(len(rows)):
            near = [n for n in np.flatnonzero(rated[trained[0], c]) if n != t]
            near = best(near, overall[t], 1 * rated[t] @ rated.T, k) if k else near
            block = system[np.ix_(near, near)] + ridge * np.eye(len(near))
            out[t, c] += system[t, near] @ np.linalg.solve(block, residuals[near, c])
    return (out.T if side == "item" else out).clip(np.nanmin(rows), np.nanmax(rows))


def list_weights(matrix, implicit=False, known=None):
    if implicit:
        return np.nan_to_num((np.log1p(matrix) / np.nanmean(np.log1p(matrix[:known]))) ** 0.25)
    z = (matrix - np.nanmin(matrix[:known])) / np.ptp(matrix[:known][~np.isnan(matrix[:known])])
    likes, dislikes = np.nan_to_num((z - 0.35) / 0.65).clip(0), np.nan_to_num(1 - z / 0.35).clip(0)
    return likes - dislikes * np.clip(0.1 * likes[:known].sum() / dislikes[:known].sum(), 0.25, 1)


def list_scores(w, rated, evidence, lifts, novelty=0.2, known=None):
    per_user, per_item = rated[:known].sum(axis=1), rated[:known].sum(axis=0)
    typical_user, typical_item = (n @ n / n.sum() for n in (per_user, per_item))
    crowding = np.clip(np.log10(typical_user * typical_item / len(per_user) / 2), 0, 1)
    lift = (per_item / typical_item) ** (lifts[0] + crowding * (lifts[1] - lifts[0]))
    negative = -w.clip(max=0).sum(axis=1) / np.abs(w).sum(axis=1)
    prior = np.outer(0.05 + negative**4, w[:known].mean(axis=0))
    return (lift * evidence + prior) / (per_item / typical_item) ** novelty


def strongest(s, overlap, t, k, side, known):
    """User-based, opposites count as well."""
    others = [n for n in range(len(s))[: known if side == "user" else None] if n != t]
    return best(others, np.abs(s[t]) if side == "user" else s[t], overlap[t], k)


def linked(links, w, side):
    """Σ link·W, in which two negatives add nothing."""
    rows = w.T if side == "item" else w
    sums = links @ rows - links.clip(max=0) @ rows.clip(max=0)
    return sums.T if side == "item" else sums


def neighbor_evidence(
    w, rated, side, k=None, similarity="cosine", shrinkage=0, min_overlap=1, known=None
):
    rows, has = (w[:known].T, rated[:known].T) if side == "item" else (w, rated)
    rows = rows / has[: known if side == "user" else None].sum(axis=0) ** 0.25
    overlap, counts = 1 * has @ has.T, has.sum(axis=1)
    norms = np.sqrt((rows**2).sum(axis=1) + (1 if side == "item" else 0.4))
    s = rows @ rows.T / np.outer(norms, norms)
    if similarity == "jaccard":
        s = overlap / (counts[:, None] + counts - overlap)
    if shrinkage:
        s = s * (overlap - 1).clip(0) / ((overlap - 1).clip(0) + shrinkage)
    s, links = s * (overlap >= min_overlap), np.zeros((len(rows),) * 2)
    for t in range(len(rows)):
        near = strongest(s, overlap, t, k or (50 if side == "item" else 100), side, known)
        links[t, near] = s[t, near] / (np.abs(s[t, near]).sum() if side == "user" else 1)
    return linked(links, w, side)


def regression_evidence(w, rated, side, ridge, k=None, items=slice(None), known=None):
    """Each row of Z, over some `items`, regressed on all the others or on its `k` nearest."""
    of_users, of_items = rated.sum(axis=1) ** -0.125, rated[:known].sum(axis=0) ** -0.125
    z, has = (w * np.outer(of_users, of_items))[:, items], rated[:, items]
    rows, factors = z, of_users
    if side == "item":
        rows, has, factors = z[:known].T, has[:known].T, of_items[items]
    norms = np.sqrt((rows**2).sum(axis=1) + 8)
    s, links = rows @ rows.T / np.outer(norms, norms), np.zeros((len(rows),) * 2)
    for t in range(len(rows)):
        near = [n for n in range(len(rows))[: known if side == "user" else None] if n != t]
        near = strongest(s, 1 * has @ has.T, t, k, side, known) if k else near
        gram = rows[near] @ rows[near].T + ridge * np.eye(len(near))
        links[t, near] = np.linalg.solve(gram, rows[near] @ rows[t]) * factors[near] / factors[t]
    out = np.zeros(w.shape)
    exact = w[:, items] @ links.T if side == "item" else links @ w[:, items]
    out[:, items] = linked(links, w[:, items], side) if k else exact
    return out


def settled_penalty(excess, counts, noise, reg):
    for _ in range(5):
        spread = np.sum((excess / (counts + reg)) ** 2)
        reg = np.clip(noise * np.sum(counts / (counts + reg)) / spread, 0.1, 1000)
    return reg


def noise_variance(residuals, regs):
    rated = ~np.isnan(residuals)
    used = sum(np.sum(n / (n + r)) for n, r in zip((rated.sum(1), rated.sum(0)), regs, strict=True))
    return np.nansum(residuals**2) / (rated.sum() - used)


def simple_guess(matrix):
    """`bias` in every cell, with its penalties as ten sweeps leave them, to two digits."""
    rated, regs = ~np.isnan(matrix), (5, 5)
    excess, user = matrix - np.nanmean(matrix), np.zeros(len(matrix))
    for _ in range(10 if rated.sum() >= 300 else 0):
        for_items = np.nansum(excess - user[:, None], axis=0)
        item = for_items / (rated.sum(0) + regs[1])
        for_users = np.nansum(excess - item, axis=1)
        user = for_users / (rated.sum(1) + regs[0])
        noise = noise_variance(excess - user[:, None] - item, regs)
        regs = (
            settled_penalty(for_users, rated.sum(1), noise, regs[0]),
            settled_penalty(for_items, rated.sum(0), noise, regs[1]),
        )
    mean, user, item = biases(matrix, None, *(float(f"{reg:.2g}") for reg in regs))
    return mean + user[:, None] + item


def reliability(matrix):
    """In every cell: the user's thinness and spread, then the item's."""
    residuals, found = matrix - simple_guess(matrix), []
    for axis, prior in ((1, 8), (0, 15)):
        counts = (~np.isnan(matrix)).sum(axis, keepdims=True)
        squares = np.nansum(residuals**2, axis, keepdims=True) / np.nanvar(residuals)
        found += [1 / np.sqrt(counts + 1), np.log((squares + prior) / (counts + prior))]
    return np.array(np.broadcast_arrays(*found))


class Catalog(NamedTuple):
    """A line for each item: a 1 for each of its `genres`, and its year or NaN."""

    genres: np.ndarray
    years: np.ndarray

    @property
    def shares(self):
        return self.genres / np.sqrt(self.genres.sum(axis=1, keepdims=True).clip(min=1))

    @property
    def eras(self):
        first, middle, last = np.nanquantile(self.years, [0.005, 0.5, 1])
        years = np.nan_to_num(self.years, nan=middle)
        return np.exp(-np.abs(years[:, None] - np.linspace(first, last, 10)) / 10)


def tastes(rated):
    """The users' points and the items', by an exact SVD."""
    per_user, per_item = rated.sum(1), rated.sum(0)
    users, items = np.count_nonzero(per_user), np.count_nonzero(per_item)
    scaled = rated / np.sqrt(np.outer(per_user + 3, per_item + 3))
    left, sizes, right = np.linalg.svd(scaled, full_matrices=False)
    energy = np.sum(scaled**2) * (1 - rated.sum() / (users * items))
    looks_random = sizes[1] < 1.25 * (np.sqrt(energy / users) + np.sqrt(energy / items))
    rank = 0 if looks_random else min(40, min(users, items) // 4 + 1)
    points = []
    for vectors, counts in ((left, per_user), (right.T, per_item)):
        directions = (vectors * sizes)[:, :rank]
        lengths = np.linalg.norm(directions, axis=1).clip(min=1e-12)
        points.append(directions * (np.sqrt(counts / (counts + 6)) / lengths)[:, None])
    return points


class Leans(NamedTuple):
    """Of one side: the leans, what each would be with no rating, and their penalty."""

    own: np.ndarray
    expected: np.ndarray
    reg: float


def shrunk(excess, facts, reg, noise):
    """Each row's lean, drawn toward a ridge regression of the rows' means on their `facts`."""
    counts, sums = (~np.isnan(excess)).sum(axis=1), np.nansum(excess, axis=1)
    logs = np.log1p(counts.clip(min=counts[counts > 0].min() - 1))
    x = np.column_stack([np.ones(len(logs)), logs, logs**2 / 5, facts])
    trust, penalties = 5 * counts / (counts + 5), np.diag([2] + [200] * (x.shape[1] - 1))
    slopes = np.linalg.solve(x.T * trust @ x + penalties, x.T * trust @ (sums / counts.clip(min=1)))
    expected = x @ slopes
    if noise:
        reg = settled_penalty(sums - counts * expected, counts, noise, reg)
    return Leans((sums + reg * expected) / (counts + reg), expected, reg)


def leans(matrix, points, catalog):
    """The users', then the items'."""
    excess, counts = matrix - np.nanmean(matrix), (~np.isnan(matrix)).sum(axis=1)
    facts = np.hstack([points[1], catalog.shares, catalog.eras]) if catalog else points[1]
    users, items, noise = Leans(np.zeros(len(matrix)), None, 5), Leans(None, None, 5), None
    for _ in range(10):
        items = shrunk(excess.T - users.own, facts, items.reg, noise)
        users = shrunk(excess - items.own, points[0], users.reg, noise)
        if counts.sum() >= 300:
            noise = noise_variance(excess - users.own[:, None] - items.own, (users.reg, items.reg))
    unknown = np.average(users.expected, weights=counts)
    return users._replace(own=np.where(counts, users.own, unknown)), items


def nearness(places, weight, reach):
    return weight * np.nan_to_num(np.exp(-np.abs(places[:, None] - places) / reach))


def offsets(residuals, lean, traits, added, times, spans, ridges):
    """`learned` with A + `added` + a term for each span of time: a matrix for each ridge.

    They hold for the unrated cells.
    """
    rated, variance = ~np.isnan(residuals), np.nanvar(residuals)
    everyone, out = rated.sum(axis=1), np.zeros((len(ridges), *residuals.shape))
    logs = np.repeat(np.log1p(everyone), everyone)
    for c in np.flatnonzero(rated.any(axis=0)):
        near, own, counts = rated[:, c], np.nan_to_num(residuals[:, c]), everyone - rated[:, c]
        quality = np.where(counts, lean.own - own / (counts + lean.reg), lean.expected)
        popularity = np.log1p(counts).clip(min=np.log(everyone[everyone > 0].min()))
        popularity = (popularity - logs.mean()) / max(logs.std(), 0.5)
        system = learned_kernel(np.delete(residuals, c, axis=1), variance, 16) + added
        system += traits * 0.2 * np.outer(quality, quality) / variance
        system += traits * 0.04 * np.outer(popularity, popularity)
        system += sum(nearness(times[:, c], *span) for span in spans)
        for line, ridge in enumerate(ridges):
            block = system[np.ix_(near, near)] + ridge * np.eye(near.sum())
            out[line, :, c] = system[:, near] @ np.linalg.solve(block, own[near])
    return out


class Parts:
    """What `combined` adds up. A row or a column with no rating is an unknown or unrated one.

    `times` has each rating's time and, in the other cells, the time that is asked about.
    """

    def __init__(self, matrix, catalog, times):
        self.matrix, self.catalog, self.times = matrix, catalog, times
        self.points = tastes(~np.isnan(matrix))
        self.users, self.items = leans(matrix, self.points, catalog)
        self.leans = np.array(np.broadcast_arrays(self.users.own[:, None], self.items.own))
        self.residuals = matrix - np.nanmean(matrix) - self.leans.sum(axis=0)

    def by_item(self, ridges, genres=False, timed=False):
        added, day = 0.5 * self.points[1] @ self.points[1].T, 86400
        if genres:
            added += 0.35 * self.catalog.shares @ self.catalog.shares.T
            added += nearness(self.catalog.years, 0.22, 10)
        spans = [(0.6, 120), (0.3, day), (0.4, 300 * day)] if timed else []
        found = offsets(self.residuals.T, self.items, 1.5, added, self.times.T, spans, ridges)
        return found.transpose(0, 2, 1)

    def by_user(self, ridges, timed=False):
        added, spans = 0.5 * self.points[0] @ self.points[0].T, [(0.1, 30 * 86400)] if timed else []
        found = offsets(self.residuals, self.users, 0.4, added, self.times, spans, ridges)
        return found * (~np.isnan(self.matrix)).any(axis=1)[:, None]


def plain_combined(matrix, catalog=None):
    """Under 300 ratings."""
    parts = Parts(matrix, catalog, np.full(matrix.shape, np.nan))
    both = parts.by_item([3])[0] + parts.by_user([3])[0]
    return np.nanmean(matrix) + parts.leans.sum(axis=0) + 0.7 * both


def offset_weights(lines, residuals):
    """The loss and the weights of a regression in which each is expected to be 0.7 ± 0.35."""
    penalty = residuals.var() / 0.35**2
    gram = lines @ lines.T + penalty * np.eye(len(lines))
    weights = np.linalg.solve(gram, lines @ residuals + penalty * 0.7).clip(min=0)
    misses = residuals - weights @ lines
    return misses @ misses + penalty * np.sum((weights - 0.7) ** 2), weights


def blend(weights, parts, facts, excess):
    """The function that gives Σ m·part, with each m fitted as a line in the circumstances."""

    def circumstances(parts, facts):
        return np.column_stack([*facts, weights @ parts, (weights @ parts) ** 2])

    limits = np.quantile(circumstances(parts, facts), [0.002, 0.998], axis=0)
    seen = circumstances(parts, facts).clip(*limits)

    def standard(parts, facts):
        found = (circumstances(parts, facts).clip(*limits) - seen.mean(axis=0)) / seen.std(axis=0)
        return np.column_stack([np.ones(len(found)), found])

    x = np.hstack([part[:, None] * standard(parts, facts) for part in parts])
    misses = excess - weights @ parts
    slopes = np.linalg.solve(x.T @ x + misses.var() / 0.06**2 * np.eye(24), x.T @ misses)

    def blended(parts, facts):
        multipliers = weights[:, None] + slopes.reshape(4, 6) @ standard(parts, facts).T
        return np.sum(multipliers.clip(min=0) * parts, axis=0)

    return blended


def fitted_combined(matrix, hidden, catalog, times, timed):
    """The predictions, and what was chosen. `hidden` has a mask for each validation part.

    Every choice is tried, where the library steps downhill.
    """
    ridges = [1, 1.5, 2, 3, 5, 8, 12, 20, 30, 60, 150, 1000]
    rounds = [(Parts(np.where(mask, np.nan, matrix), catalog, times), mask) for mask in hidden]

    def pooled(figures):
        return np.concatenate([figures(parts)[..., mask] for parts, mask in rounds], axis=-1)

    own, excess = pooled(lambda p: p.leans), pooled(lambda p: matrix - np.nanmean(p.matrix))
    residuals = excess - own.sum(axis=0)
    by_item = {
        uses: pooled(lambda p, uses=uses: p.by_item(ridges, *uses))
        for uses in product({False, bool(catalog)}, {False, timed})
    }
    uses = min(
        by_item, key=lambda u: min(offset_weights(x[None], residuals)[0] for x in by_item[u])
    )
    by_user = pooled(lambda p: p.by_user(ridges, uses[1]))
    lines = {
        (ridges[i], ridges[u]): np.array([by_item[uses][i], by_user[u]])
        for i, u in np.ndindex(len(ridges), len(ridges))
    }
    best = min(lines, key=lambda pair: offset_weights(lines[pair], residuals)[0])
    weights = np.r_[1, 1, offset_weights(lines[best], residuals)[1]]
    facts = pooled(lambda p: reliability(p.matrix)[:3])
    blended = blend(weights, np.vstack([own, lines[best]]), facts, excess)

    whole = Parts(matrix, catalog, times)
    parts = np.vstack(
        [whole.leans, whole.by_item(best[:1], *uses), whole.by_user(best[1:], uses[1])]
    )
    sums = blended(parts.reshape(4, -1), reliability(matrix)[:3].reshape(3, -1))
    return np.nanmean(matrix) + sums.reshape(matrix.shape), {"genres": uses[0], "times": uses[1]}


def gamma_regression(x, y, penalty):
    """The b with the least mean(y / μ + log μ) + penalty·|b|² / 2, where log μ = x·b.

    By Newton's method. The first column is the intercept, which has no penalty.
    """
    penalties = np.diag([0] + [penalty] * (x.shape[1] - 1))
    b = np.r_[np.log(y.mean()), np.zeros(x.shape[1] - 1)]
    for _ in range(30):
        shares = y / np.exp(x @ b)
        slope = x.T @ (1 - shares) / len(y) + penalties @ b
        b -= np.linalg.solve(x.T * shares @ x / len(y) + penalties, slope)
    return b


def ranges(matrix, hidden, predict):
    """The low and the high end in every cell, around what `predict` makes of a matrix."""
    scale = np.nanmin(matrix), np.nanmax(matrix)

    def facts_of(known, cells):
        centered = (predict(known) - np.nanmean(known)) / np.ptp(scale)
        return np.array([predict(known), *reliability(known), centered, centered**2])[:, cells]

    seen = np.hstack([facts_of(np.where(mask, np.nan, matrix), mask) for mask in hidden])
    guesses, seen = seen[0], seen[1:].T
    misses = np.concatenate([matrix[mask] for mask in hidden]) - guesses

    def standard(facts):
        facts = (facts.clip(seen.min(axis=0), seen.max(axis=0)) - seen.mean(0)) / seen.std(0)
        return np.column_stack([np.ones(len(facts)), facts])

    b = gamma_regression(standard(seen), misses**2 + 1e-4 * np.mean(misses**2), 50 / len(misses))
    quantiles = np.quantile(misses / np.exp(standard(seen) @ b / 2), [0.1, 0.9])

    def unstretched(guesses, facts):
        reaches = np.outer(quantiles, np.exp(standard(facts) @ b / 2))
        return reaches, np.ptp((guesses + reaches).clip(*scale), axis=0)

    reaches, widths = unstretched(guesses, seen)
    needed = misses / np.where(misses < 0, *reaches)
    bands = np.array_split(np.argsort(widths), np.clip(len(misses) // 1000, 1, 8))
    middles = [np.median(widths[band]) for band in bands]
    stretches = [np.quantile(needed[band], 0.8) for band in bands]

    asked = facts_of(matrix, np.ones(matrix.shape, bool))
    reaches, widths = unstretched(asked[0], asked[1:].T)
    ends = asked[0] + reaches * np.interp(widths, middles, stretches)
    return ends.clip(*scale).reshape(2, *matrix.shape)


def least_squares(targets, weights, others, penalties):
    """Each row's x with the least Σ weight·(target − x·y)² + penalty·|x|²."""
    grams = (others.T * weights[:, None]) @ others
    grams += penalties[:, None, None] * np.eye(others.shape[1])
    return np.linalg.solve(grams, ((weights * targets) @ others)[..., None])[..., 0]


def factorized(targets, weights, penalties, known):
    """Every x·y, by exact alternating least squares until it has come to rest.

    With a factor for each item the loss has one least value, wherever the sweeps start. Users from
    number `known` on are solved against the items' factors as they are.
    """
    items = np.eye(targets.shape[1])
    for _ in range(200):
        users = least_squares(targets, weights, items, penalties[0])
        items = least_squares(targets[:known].T, weights[:known].T, users[:known], penalties[1])
    return users @ items.T


def mf(matrix, penalty, known):
    """Under 300 ratings, where the biases' penalties are 5."""
    (rows, estimate, _), rated = oriented(matrix, "user", known), ~np.isnan(matrix)
    sigma = np.nanstd((rows - estimate)[:known])
    penalties = [penalty * np.sqrt(n + 1) for n in (rated.sum(axis=1), rated[:known].sum(axis=0))]
    products = factorized(np.nan_to_num(rows - estimate) / sigma, rated, penalties, known)
    return (estimate + sigma * products).clip(np.nanmin(matrix), np.nanmax(matrix))


def mf_evidence(w, confidence, penalty, known):
    penalties = [np.full(size, penalty) for size in w.shape]
    return factorized(w > 0, 1 + confidence * w.clip(min=0), penalties, known)
