import numpy as np
import pytest
from sklearn.model_selection import train_test_split

import cf_core as cf
from cf_core.data.splitting import make_folds
from tests.samples import INPUTS, from_matrix, log, random_matrix, read_text, triples


def timed(seed):
    frame = from_matrix(random_matrix(seed, 30, 20)).to_frame()
    times = np.random.default_rng(seed).integers(0, 25, len(frame)).astype(float)
    return cf.read_ratings(frame.assign(time=np.where(times == 7, np.nan, times)))


def test_the_random_split_is_scikit_learn_s():
    ratings = timed(0)
    expected = train_test_split(ratings.to_frame(), test_size=0.2, random_state=1234)[1]
    assert triples(cf.split(ratings, by="random").test) == triples(cf.read_ratings(expected))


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
    assert (train.max()[test.min().index] < test.min()).all()


@pytest.mark.parametrize("by", ["time", "latest"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,item,rating\na,x,1\na,y,2\n", "no times"),
        ("user,item,rating,date\na,x,1,01/02/2024\na,y,2,02/01/2024\n", "day first"),
        ("user,item,rating,time\na,x,1,5\na,y,2,5\n", "same time"),
    ],
)
def test_a_time_split_says_what_it_lacks(by, text, message):
    with pytest.raises(cf.InputError, match=message):
        cf.split(read_text(text), by=by)


def test_a_time_split_cuts_the_events_before_repeats_are_merged():
    ratings = cf.read_ratings(INPUTS / "verdicts" / "repeat-purchase.csv")
    train, test = cf.split(ratings, 0.25, by="time")
    assert triples(ratings)["a", "milk"] == 2
    assert triples(train)["a", "milk"] == triples(test)["a", "milk"] == 1
    comparison = cf.compare(["popular"], train, test)
    assert (comparison.to_dict()["repeats"], comparison.results[0].n) == (0.5, 1)
    assert "1 February 2024" in comparison.to_dict()["split"]


@pytest.mark.parametrize("least", [1, 2])
def test_a_later_return_cancels_nothing_in_training(least):
    text = "user,item,quantity,time\na,x,2,1\na,y,1,2\na,z,1,3\nb,x,1,4\nb,y,1,5\nc,y,1,6\n"
    ratings = read_text(text + "a,x,-2,8\nb,z,1,9\n", min_per_user=least)
    train, test = cf.split(ratings, 0.25, by="time")
    assert ("a", "x") not in triples(ratings) and triples(train)["a", "x"] == 2
    assert triples(test) == {("b", "z"): 1}


def test_a_test_file_takes_its_own_events_out_of_training_and_leaves_earlier_ones():
    text, late = "user,item,rating,time\n", "a,x,5,7\nb,y,4,8\n"
    ratings = read_text(text + "a,x,1,1\na,y,2,2\nb,x,3,3\n" + late)
    train = cf.Experiment(ratings, read_text(text + late)).folds[0].train
    assert triples(train) == {("a", "x"): 1, ("a", "y"): 2, ("b", "x"): 3}
    assert train.cut == "time"
    undated = cf.Experiment(ratings, read_text("user,item,rating\na,x,5\nb,y,4\n"))
    assert triples(undated.folds[0].train) == {("a", "y"): 2, ("b", "x"): 3}


def test_latest_keeps_each_moment_whole_and_carries_the_claim_against_bestsellers():
    ratings = cf.read_ratings(INPUTS / "verdicts" / "same-moment.csv")
    assert cf.compare(["item:learned"], ratings, split="latest")["item:learned"].ndcg < 0.06
    by_default = cf.compare(None, ratings)
    assert by_default.experiment.split == "random" and by_default.results[0].ndcg > 0.8
    assert by_default.list_duel.state == "futile"
    assert cf.compare(["item:learned"], ratings).list_verdict.winner is None


def test_auto_goes_by_time_only_for_a_running_log():
    events = log(0, 100, 60, 2000)
    one_visit_each = events.assign(user=np.arange(2000) // 20)
    some_undated = events.assign(time=events["time"].where(events.index % 10 > 0))
    cuts = [
        cf.split(cf.read_ratings(frame)).train.cut
        for frame in (
            events,
            one_visit_each,
            some_undated,
            events.drop(columns="time"),
            events[:60],
        )
    ]
    assert cuts == ["time", "random", "random", "random", "random"]


@pytest.mark.parametrize("by", ["random", "time", "latest"])
def test_fit_tune_and_compare_validate_as_the_test_was_cut(by):
    ratings = cf.read_ratings(log(1, 200, 90, 4000, fashion=0.6))
    train, test = cf.split(ratings, by=by)
    assert cf.Tuner(train).holdout.train.cut == by
    fitted = cf.model("item:learned").fit(train).settings_
    from_files = (cf.read_ratings(part.to_frame()) for part in (train, test))
    assert cf.Experiment(*from_files).cut == by
    assert cf.compare(["item:learned"], ratings, split=by).results[0].settings == [fitted]


def test_the_filter_repeats_until_both_minimums_hold():
    text = "user,item,rating\na,x,1\na,y,2\nb,x,3\nb,y,4\nc,y,5\nc,z,1\n"
    assert list(read_text(text, min_per_user=2, min_per_item=2).user_ids) == ["a", "b"]
