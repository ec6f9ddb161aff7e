"""Where the size of the data changes how a model is computed. docs/methods.md has the effects."""

# Memory: nothing square may outgrow these numbers of rows.
DENSE_LIMIT = 4000  # List weights that are solved together, in 128 MB
TABLE_LIMIT = 6500  # The table of all rows' products, in 170 MB
MOST_NEIGHBORS = 1000  # Links for each row; more would amount to storing the similarity matrix.

# On a wider catalog, the inverse covers the most-rated items only if they hold this share of the
# ratings, and if a typical user has so many. Otherwise near neighbors do as well, and are quicker.
SMALLEST_SHARE, LONG_HISTORY = 0.8, 100

# In steps. Below the first, no table is worth its single precision; past the second, one is built
# only for a request that earns it.
LEAST_FOR_TABLE, QUICK_TABLE = 5e6, 5e7

# User-based, a popular item's system spans most of the data. Past this Σ count² over users, each
# prediction is solved among its nearest neighbors only.
MOST_EXACT_WORK, NEAREST_ON_LARGE_DATA = 6e8, 60

# Among those nearest, a user is no neighbor if past both of these: in ratings, and as a
# multiple of the user behind the median rating. A bot would be walked in nearly every system.
LONGEST_NEIGHBOR, LONGEST_MULTIPLE = 2000, 20

MOST_USERS_FOR_FACTORS = 20_000  # That `mf` tries its settings on

# In ratings. Past the first, the solver stops sooner. The others are the most that a ridge (or
# a half-life) is fitted on and scored on, and that list settings are fitted on.
MOST_FOR_EXACT = 300_000
RIDGE_SAMPLE, RIDGE_TESTED = 1_000_000, 10_000
LIST_SAMPLE = 300_000
