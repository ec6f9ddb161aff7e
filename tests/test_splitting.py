import numpy as np
import pytest
from sklearn.model_selection import train_test_split

import cf_core as cf
from cf_core.data.splitting import make_folds
from tests.samples import from_matrix, random_matrix, read_text, triples


def timed(seed):
    frame = from_matrix(random_matrix(seed, 30, 20)).to_frame()
    times = np.random.default_rng(seed).integers(0, 25, len(frame)).astype(float)
    return cf.read_ratings(frame.assign(time=np.where(times == 7, np.nan, times)))


def test_the_default_split_is_scikit_learn_s():
    ratings = timed(0)
    expected = train_test_split(ratings.to_frame(), test_size=0.2, random_state=1234)[1]
    assert triples(cf.split(ratings).test) == triples(cf.read_ratings(expected))


def test_folds_test_every_rating_once():
    ratings = timed(0)
    folds = make_folds(ratings, folds=4)
    assert sorted(pair for fold in folds for pair in triples(fold.test)) == sorted(triples(ratings))
    assert all(triples(f.train) | triples(f.test) == triples(ratings) for f in folds)
    assert all(len(f.train) + len(f.test) == len(ratings) for f in folds)


@pytest.mark.parametrize("seed", range(10))
def test_no_time_split_trains_on_the_future(seed):
    train, test = cf.split(timed(seed), by="time")
    assert train.times.max() < test.times.min()
    train, test = (
        part.to_frame().groupby("user")["time"] for part in cf.split(timed(seed), by="latest")
    )
    assert (train.max() <= test.min()).all()


@pytest.mark.parametrize("by", ["time", "latest"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,item,rating\na,x,1\na,y,2\n", "have no times"),
        ("user,item,rating,date\na,x,1,01/02/2024\na,y,2,02/01/2024\n", "day first or month first"),
        ("user,item,rating,time\na,x,1,5\na,y,2,5\n", "same time"),
    ],
)
def test_a_time_split_says_what_it_lacks(by, text, message):
    with pytest.raises(cf.InputError, match=message):
        cf.split(read_text(text), by=by)


def test_the_filter_repeats_until_both_minimums_hold():
    text = "user,item,rating\na,x,1\na,y,2\nb,x,3\nb,y,4\nc,y,5\nc,z,1\n"
    assert list(read_text(text, min_per_user=2, min_per_item=2).user_ids) == ["a", "b"]
