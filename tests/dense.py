"""The formulas of docs/methods.md on a dense users × items matrix, with nothing from cf_core."""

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


def informed_item_side(residuals, leans, reg, profiles, years, times, asked):
    """One user's offsets, who is the first row, for every item at the times `asked`.

    `leans` has each item's lean, then what it would have with no rating.
    """
    others, variance, rated = residuals[1:].T, np.nanvar(residuals), ~np.isnan(residuals[0])
    counts, everyone = (~np.isnan(others)).sum(axis=1), (~np.isnan(residuals)).sum(axis=0)
    logs = np.repeat(np.log1p(everyone), everyone)
    quality = np.where(counts, leans[0] - np.nan_to_num(residuals[0]) / (counts + reg), leans[1])
    least = np.log(everyone[everyone > 0].min())
    popularity = (np.log1p(counts).clip(min=least) - logs.mean()) / max(logs.std(), 0.5)
    when = np.where(rated, times, asked)
    apart = np.abs(when[:, None] - when)
    system = (
        learned_kernel(others, variance, 16)
        + 1.5
        * (0.2 * np.outer(quality, quality) / variance + 0.04 * np.outer(popularity, popularity))
        + 0.5 * profiles[0] @ profiles[0].T
        + 0.35 * profiles[1] @ profiles[1].T
        + 0.22 * np.nan_to_num(np.exp(-np.abs(years[:, None] - years) / 10))
        + sum(
            w * np.nan_to_num(np.exp(-apart / s))
            for w, s in ((0.6, 120), (0.3, 86400), (0.4, 25920000))
        )
    )
    block = system[np.ix_(rated, rated)] + 2 * np.eye(rated.sum())
    return system[:, rated] @ np.linalg.solve(block, residuals[0, rated])
