import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from trustgraph.evaluation.attacks import inject_attack_profiles, select_target_item
from trustgraph.evaluation.config import EvaluationConfig
from trustgraph.evaluation.rings import RingShape, add_ring


@pytest.mark.parametrize("attack", ["copy", "mimic"])
def test_attack_profiles_promote_target_and_keep_real_rows(demo_data, attack):
    config, rng = EvaluationConfig(attack=attack, item="Alien"), np.random.default_rng(0)
    attacked = inject_attack_profiles(demo_data, select_target_item(demo_data, config, rng), config, rng)
    real_ratings, ratings = demo_data.ratings, attacked.ratings
    attack_ratings = ratings[len(real_ratings) :]
    assert_frame_equal(ratings[: len(real_ratings)], real_ratings)
    assert attack_ratings["user"].nunique() == round(0.05 * real_ratings["user"].nunique())
    assert attack_ratings.query("item == 'Alien'")["rating"].tolist() == [5] * attack_ratings["user"].nunique()
    assert not ratings.duplicated(["user", "item"]).any()
    assert attacked.trust[len(demo_data.trust) :]["truster"].isin(demo_data.user_ids.ids).sum() == config.attack_links

    filler_ratings = attack_ratings.query("item != 'Alien'")
    if attack == "copy":
        overlap_counts = filler_ratings.merge(real_ratings, on=["item", "rating"]).groupby(["user_x", "user_y"]).size()
        assert overlap_counts.groupby("user_x").max().tolist() == filler_ratings.groupby("user").size().tolist()
    else:
        assert (
            filler_ratings["rating"] - filler_ratings["item"].map(real_ratings.groupby("item")["rating"].mean())
        ).abs().max() <= 0.5


def test_attack_shifts_similarity_models_more_than_stated_trust(demo_data):
    table = tg.evaluate(demo_data, ["pearson", "uptrust", "trust"], task="attack", split="holdout", fake_share=0.1)
    rows = table[table["users"] == "all"].set_index("model")
    for model in ("PearsonKNN", "UpTrust"):
        assert rows.loc[model, "shift"] > 3 * rows.loc["TrustKNN", "shift"]
        assert rows.loc[model, "listed_after"] > rows.loc[model, "listed_before"]
    ring = rows.loc["TrustKNN"]
    assert ring["pagerank_rank"] < 0.1 and ring["reputation_rank"] >= ring["pagerank_rank"]
    assert 0 < ring["suggested"] < 1


def test_ring_has_the_requested_links(demo_data):
    real_count = len(demo_data.user_ids)
    links = add_ring(demo_data, 21, RingShape(0.5, 7, 1), np.random.default_rng(0)).stated
    is_from_ring, is_to_ring = links.source >= real_count, links.target >= real_count
    assert (sum(~is_from_ring & is_to_ring), sum(is_from_ring & ~is_to_ring)) == (7, 21)
    assert sum(is_from_ring & is_to_ring) == 21 * 10 + 10  # half of the members did not yet trust the first


@pytest.mark.parametrize("options", [{"ring_density": 0}, {"attack_links": -1}, {"camouflage_links": 0.5}])
def test_invalid_ring_is_rejected(options):
    with pytest.raises(tg.InputError, match=next(iter(options))):
        EvaluationConfig(**options)
