"""RRMC and LinkBlend, beyond the contract of all models."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from pandas.testing import assert_frame_equal

import trustgraph as tg
from tests.models.reference import build_dataset, parse_dataset, random_datasets
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.evaluation.metrics import compute_auc

parametrize_link_models = pytest.mark.parametrize("model_class", [tg.RRMC, tg.LinkBlend])


def generate_two_faction_links(users=600, links=7500):
    """Links within clusters of 30, mostly trust within a faction and mostly distrust between the two."""
    random = np.random.default_rng(0)
    truster = random.integers(users, size=links)
    trustee = truster // 30 * 30 + random.integers(30, size=links)
    trust_probability = np.where((truster % 4 == 0) == (trustee % 4 == 0), 0.95, 0.25)
    weight = np.where(random.random(links) < trust_probability, 1, -1)
    frame = pd.DataFrame({"truster": truster, "trustee": trustee, "weight": weight})
    return frame.query("truster != trustee").drop_duplicates(["truster", "trustee"], ignore_index=True)


TEST, TRAIN = generate_two_faction_links()[:1500], generate_two_faction_links()[1500:]


@cache
def get_faction_model(model_class):
    return model_class().fit(tg.Dataset(trust=TRAIN))


@cache
def get_demo_model():
    return tg.LinkBlend().fit(generate_demo_dataset())


def suggest_trustees(text, user="a", own=None):
    return tg.LinkBlend().fit(parse_dataset(text)).suggest_trust(user, own=own)["trustee"].tolist()


@parametrize_link_models
@given(random_datasets())
def test_suggestions_exclude_linked_users_and_match_pair_scores(model_class, edges):
    data = build_dataset(*edges)
    model = model_class().fit(data)
    rankings = model.suggest_trust(n=4)
    assert not {*zip(rankings["truster"], rankings["trustee"], strict=True)} & {*edges[1]}
    assert (rankings["truster"] != rankings["trustee"]).all()
    assert np.allclose(model.score(rankings["truster"], rankings["trustee"])["score"], rankings["score"])


@pytest.mark.parametrize(("model_class", "minimum"), [(tg.RRMC, 0.5), (tg.LinkBlend, 0.95)])
def test_suggestions_are_in_same_cluster(model_class, minimum):
    rankings = get_faction_model(model_class).suggest_trust(n=3)
    assert (rankings["truster"] // 30 == rankings["trustee"] // 30).mean() > minimum  # 0.05 by chance


@pytest.mark.parametrize(("model_class", "minimum"), [(tg.RRMC, 0.6), (tg.LinkBlend, 0.8)])
def test_held_out_sign_auc_exceeds_minimum(model_class, minimum):
    scores = get_faction_model(model_class).predict_sign(TEST["truster"], TEST["trustee"])["score"]
    assert compute_auc(TEST["weight"].to_numpy() > 0, scores.to_numpy()) > minimum


def test_link_blend_sign_probabilities_are_calibrated():
    scores = get_faction_model(tg.LinkBlend).predict_sign(TEST["truster"], TEST["trustee"])["score"].to_numpy()
    errors = scores - (TEST["weight"].to_numpy() > 0)
    quintile_errors = [errors[quintile].mean() for quintile in np.array_split(np.argsort(scores), 5)]
    assert abs(errors.mean()) < 0.02
    assert np.abs(quintile_errors).mean() < 0.05  # the expected calibration error; chance alone gives about 0.02


def test_link_blend_scores_held_out_trust_above_random_pairs():
    model, trusted = get_faction_model(tg.LinkBlend), TEST.query("weight > 0")
    positive_scores, negative_scores = (
        model.score(trusted["truster"], trustees)["score"]
        for trustees in (trusted["trustee"], trusted["trustee"][::-1])
    )
    assert (
        compute_auc(
            np.arange(2 * len(positive_scores)) < len(positive_scores), np.append(positive_scores, negative_scores)
        )
        > 0.95
    )


@parametrize_link_models
def test_predict_sign_is_near_1_without_distrust(model_class):
    model = model_class().fit(tg.Dataset(trust=TRAIN.query("weight > 0")[:90]))
    assert model.predict_sign([0, 1, "nobody"], [2, "nobody", 3])["score"].between(0.95, 1).all()


@parametrize_link_models
def test_links_in_own_are_never_suggested(model_class):
    first, second = get_faction_model(model_class).suggest_trust(5, 2)["trustee"]
    own = build_dataset(trust={(5, first): 1, (5, second): -1})
    assert not {first, second, 5} & {*get_faction_model(model_class).suggest_trust(5, own=own)["trustee"]}


@parametrize_link_models
def test_high_degree_user_is_suggested_all_unlinked_users(model_class):
    others = np.arange(1, 6001)
    trust = pd.DataFrame(
        {"truster": np.append(0 * others[3:], others), "trustee": np.append(others[3:], others % 6000 + 1)}
    )
    assert {*model_class().fit(tg.Dataset(trust=trust)).suggest_trust(0)["trustee"]} == {1, 2, 3}


def test_rrmc_rejects_invalid_rank_and_derives_default_rank():
    with pytest.raises(tg.TrustGraphError, match="With 3 users, rank must be an integer from 1 to 3"):
        tg.RRMC(rank=4).fit(parse_dataset("a>b b>c"))
    with pytest.raises(tg.TrustGraphError, match="rank must be"):
        tg.RRMC(rank=0)
    assert tg.RRMC().fit(parse_dataset("a>b b>c")).suggest_trust("a")["trustee"].tolist() == ["c"]


def test_rrmc_explanation_has_no_contributors():
    explanation = get_faction_model(tg.RRMC).explain(0, trustee=1)
    assert explanation.baseline == explanation.score == get_faction_model(tg.RRMC).score(0, 1)["score"].item()
    assert explanation.table.empty and "not on particular people" in explanation.sentence


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("a>b b>c c>d", "c"),  # a trustee's trustee
        ("a>b b>c z>a", "z"),  # reciprocity
        ("a>b b>c b>d c!a", "d"),  # not someone who distrusts the user
        ("a>b b>z a!m m>c", "z"),  # no trust through someone distrusted
        ("a:x=5,y=1 b:x=1,y=5 c:x=5,y=2", "c"),  # similar ratings
        ("b>d c>d d>b", "d"),  # an unknown user gets the most trusted
    ],
)
def test_link_blend_fallback_ranks_expected_user_first(text, best):
    assert suggest_trustees(text)[0] == best


def test_likes_without_trust_give_suggestions_by_similarity():
    likes = pd.DataFrame({"user": [*"aabbcc"], "item": [*"xyzwxy"]})
    assert tg.LinkBlend().fit(tg.Dataset(likes, likes=True)).suggest_trust("a")["trustee"].tolist() == [
        "c",
        "b",
    ]


def test_new_user_is_served_from_own_without_refit():
    model, own = (
        get_faction_model(tg.LinkBlend),
        build_dataset(trust={("new", trustee): 1 for trustee in (61, 62, 63, 65)} | {(64, "new"): -1}),
    )
    assert (model.suggest_trust("new", 5, own=own)["trustee"] // 30 == 2).all()
    same_faction, other_faction = model.predict_sign("new", [66, 64], own=own)["score"]
    assert same_faction > 0.5 > other_faction


def test_own_equal_to_training_data_gives_same_suggestions():
    model = get_demo_model()
    assert_frame_equal(model.suggest_trust(["ann", "bob"], own=model.data), model.suggest_trust(["ann", "bob"]))


def test_refresh_reuses_trees_until_drift_exceeds_maximum():
    previous = get_faction_model(tg.LinkBlend)
    changed = pd.concat(
        [
            TRAIN.query("truster != 0 and trustee != 0"),
            pd.DataFrame({"truster": -1, "trustee": [61, 62, 63], "weight": 1}),
        ]
    )
    model = previous.refreshed(tg.Dataset(trust=changed))
    assert model.fitted_params["link_leaves"] is previous.fitted_params["link_leaves"]
    assert (model.suggest_trust(-1, 3)["trustee"] // 30 == 2).all()
    assert 0 not in {*model.suggest_trust()["trustee"]}
    model = model.refreshed(tg.Dataset(trust=changed[700:]))
    assert model.fitted_params["link_leaves"] is previous.fitted_params["link_leaves"]
    model = model.refreshed(tg.Dataset(trust=changed[1400:]))
    assert model.fitted_params["link_leaves"] is not previous.fitted_params["link_leaves"]


def test_link_blend_contributions_sum_to_score_and_use_existing_links():
    model = get_demo_model()
    trusts = {*model.data.trust.query("weight > 0")[["truster", "trustee"]].itertuples(index=False, name=None)}
    undirected_links = trusts | {pair[::-1] for pair in trusts}
    for trustee, score in model.suggest_trust("ann", 3)[["trustee", "score"]].to_numpy():
        explanation = model.explain("ann", trustee=trustee)
        table = explanation.table
        assert explanation.score == score == pytest.approx(explanation.baseline + table["contribution"].sum())
        assert len(table) and trustee in explanation.sentence
        for person, reason in table[["person", "reason"]].to_numpy():
            assert {
                "trusts back": person == trustee and (trustee, "ann") in trusts,
                "common neighbours": {("ann", person), (person, trustee)} <= undirected_links,
                "peers": (person, trustee) in trusts,
                "kin": (person, trustee) in undirected_links,
                "taste": person == trustee,
            }[reason]


def test_explain_uses_own_and_accepts_unknown_users():
    model = tg.LinkBlend().fit(parse_dataset("b>c"))
    table = model.explain("n", trustee="c", own=parse_dataset("n>b")).table
    assert table[["person", "reason", "path"]].values.tolist() == [["b", "common neighbours", ["n", "b"]]]
    assert model.explain("n", trustee="nobody").table.empty


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_sign_predictions_are_independent_of_the_weight_unit(factor, tmp_path):
    tg.LinkBlend().fit(tg.Dataset(trust=TRAIN.eval("weight = weight * @factor"))).save(tmp_path / "model")
    models = tg.load_model(tmp_path / "model"), get_faction_model(tg.LinkBlend)
    assert_frame_equal(*(model.predict_sign(TEST["truster"], TEST["trustee"]) for model in models))


def test_failed_fit_keeps_the_previous_fit():
    model = tg.RRMC(rank=3).fit(parse_dataset("a>b b>c"))
    expected = model.score("a", "c")
    with pytest.raises(tg.TrustGraphError, match="rank must be"):
        model.fit(parse_dataset("a>b"))
    assert_frame_equal(model.score("a", "c"), expected)
