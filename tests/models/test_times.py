"""The blends on data with times: a feed whose items, and a network whose users, are popular only briefly."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from trustgraph.models.rating_blend.candidates import RANKING_GROUP_WIDTHS
from trustgraph.models.timeline import WindowConfig, compute_ages, find_windows, sort_times

ROW_COUNT, TARGET_COUNT, START, DAY = 6000, 200, 1.5e9, 86_400


def generate_events():
    """Return rows whose target is one of the latest few. Later targets get fewer rows, so popularity misleads."""
    random = np.random.default_rng(0)
    progress = np.sort(random.random(ROW_COUNT))
    targets = (TARGET_COUNT * progress**1.5 - random.exponential(3, ROW_COUNT)).clip(0).astype(int)
    rows = {"user": random.integers(TARGET_COUNT, 600, size=ROW_COUNT), "item": targets}
    events = pd.DataFrame(rows | {"rating": random.integers(1, 6, ROW_COUNT), "time": START + progress * 900 * DAY})
    return events.drop_duplicates(["user", "item"], ignore_index=True)


EVENTS = generate_events()
LINKS = EVENTS.set_axis(["truster", "trustee", "weight", "time"], axis=1).eval("weight = weight - 2.5")
USERS = [300, 301, 302, "unknown"]


@pytest.fixture(scope="module")
def rating_model():
    return tg.RatingBlend().fit(tg.Dataset(EVENTS))


@pytest.fixture(scope="module")
def link_model():
    return tg.LinkBlend().fit(tg.Dataset(trust=LINKS))


def rank_targets(model, **options):
    rank = model.recommend if isinstance(model, tg.RatingBlend) else model.suggest_trust
    return rank(USERS, 3, **options)


def count_windows(events):
    return len(find_windows(tg.Dataset(events).rated, 8, WindowConfig()))


@pytest.mark.parametrize("fixture_name", ["rating_model", "link_model"])
def test_lists_contain_latest_targets_also_with_own_and_after_loading(fixture_name, request, tmp_path):
    model = request.getfixturevalue(fixture_name)
    rankings = rank_targets(model)
    assert rankings.iloc[:, 1].between(TARGET_COUNT - 15, TARGET_COUNT).all()
    undated = tg.Dataset(EVENTS.drop(columns="time"), LINKS.drop(columns="time"))
    is_rating_model = fixture_name == "rating_model"
    undated = undated.with_edges(**{"stated" if is_rating_model else "rated": undated.rated[:0]})
    for own in (model.data, undated):
        assert_frame_equal(rank_targets(model, own=own), rankings)
    model.save(tmp_path / "model")
    assert_frame_equal(rank_targets(tg.load_model(tmp_path / "model")), rankings)


def test_explanation_says_trending_only_for_latest_targets(rating_model, link_model):
    item, trustee = (rank_targets(model).iloc[0, 1] for model in (rating_model, link_model))
    assert "trending" in rating_model.explain(300, item).sentence
    assert "trending" not in rating_model.explain(300, 0).sentence + link_model.explain(300, trustee=0).sentence
    explanation = link_model.explain(300, trustee=trustee)
    assert "trending" in explanation.sentence
    assert explanation.baseline + explanation.table["contribution"].sum() == pytest.approx(explanation.score)


def test_refresh_after_a_much_later_write_keeps_ranker_and_trends(rating_model):
    added = pd.DataFrame({"user": 600, "item": [0], "rating": 5, "time": START + 3000 * DAY})
    refreshed = rating_model.refreshed(tg.Dataset(pd.concat([EVENTS, added])))
    assert refreshed.fitted_params["ranker_means"] is rating_model.fitted_params["ranker_means"]
    assert (rank_targets(refreshed)["item"] > TARGET_COUNT - 15).mean() > 0.9


@pytest.mark.parametrize(("columns", "ignoring_fraction"), [([], 0), (["time"], 0.5)])
def test_half_of_the_ranker_ignores_trust_only_if_it_is_undated(columns, ignoring_fraction):
    links = LINKS.assign(trustee=LINKS["trustee"] + TARGET_COUNT).drop(columns=columns)
    weights = tg.RatingBlend().fit(tg.Dataset(EVENTS, links)).fitted_params["ranker_hidden_weights"]
    trustee_column = RANKING_GROUP_WIDTHS["similar raters"]
    assert np.mean(weights[trustee_column] == 0) == ignoring_fraction


def test_burst_of_fake_likes_starts_no_trend():
    likes = EVENTS.drop(columns="rating").assign(user=EVENTS["user"].where(EVENTS.index % 10 > 0, 1000 + EVENTS.index))
    users = likes["user"].unique()  # a tenth of the likes are by real new users
    trust = pd.DataFrame({"truster": users, "trustee": np.roll(users, 1)})
    burst = pd.DataFrame({"user": range(600, 640), "item": 0, "time": START + 901 * DAY})
    model = tg.RatingBlend().fit(tg.Dataset(pd.concat([likes, burst]), trust, likes=True))
    assert 0 not in rank_targets(model)["item"].tolist()


def test_scores_are_near_the_rate_of_likes(rating_model):
    assert rating_model.recommend(n=1)["score"].between(0.005, 0.5).mean() > 0.95


def test_sign_probability_does_not_follow_noise(link_model):
    assert np.abs(link_model.predict_sign(300, range(190, 199))["score"] - 0.6).mean() < 0.1


def test_file_with_unknown_feature_group_is_rejected(rating_model, tmp_path):
    rating_model.save(tmp_path / "model")
    np.savez(tmp_path / "edited", **dict(np.load(tmp_path / "model")) | {"learned/ranker_feature_groups": ["other"]})
    with pytest.raises(tg.InputError, match="corrupt"):
        tg.load_model(tmp_path / "edited.npz")


def test_windows_survive_missing_equal_and_absurd_times():
    times = EVENTS["time"]
    assert count_windows(EVENTS.assign(time=times.where(EVENTS.index % 3 > 0))) == 8
    assert count_windows(EVENTS.assign(time=times.where(EVENTS.index % 1000 > 0, 4e9))) == 8
    assert count_windows(EVENTS.assign(time=times // (90 * DAY) * 90 * DAY)) >= 5


@pytest.mark.parametrize("order", ["user", "item"])
@pytest.mark.parametrize("seconds_per_row", [0, 1])
def test_bulk_import_has_no_windows(order, seconds_per_row):
    assert count_windows(EVENTS.sort_values(order).assign(time=START + seconds_per_row * np.arange(len(EVENTS)))) == 0


def test_short_history_has_no_windows():
    assert count_windows(EVENTS[:1000]) == 0


def test_ages_depend_only_on_order_and_ties_do_not_change_total_decay():
    times = np.array([np.nan, 1, 5, 5, 1e12])
    ages = compute_ages(sort_times(times), times)
    assert ages.mean == pytest.approx([0.9, 0.7, 0.4, 0.4, 0.1])
    distinct_ages = compute_ages(np.arange(5.0), np.arange(5.0))
    assert ages.compute_decay(0.1).sum() == pytest.approx(distinct_ages.compute_decay(0.1).sum())
