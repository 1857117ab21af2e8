import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.models.rings import add_ring, build_links, generate_community
from trustgraph.models.assessment.model import TrustAssessor


@pytest.fixture(scope="module")
def links():
    """A dated community in which every tenth user is mostly distrusted."""
    links, random = generate_community(400, degree=12), np.random.default_rng(0)
    is_distrust = random.random(len(links)) < np.where(links["trustee"] % 10 == 3, 0.8, 0.05)
    return links.assign(weight=np.where(is_distrust, -4.0, 2.0), time=1.7e9 + 1000 * random.permutation(len(links)))


@pytest.fixture(scope="module")
def model(links):
    return TrustAssessor().fit(tg.Dataset(trust=links))


@pytest.mark.parametrize("columns", [["weight", "time"], ["weight"]])
def test_scores_of_later_links_are_calibrated(links, columns):
    is_past = links["time"] < links["time"].quantile(0.8)
    model = TrustAssessor().fit(tg.Dataset(trust=links.loc[is_past, ["truster", "trustee", *columns]]))
    scores = model.assess_trust(links["truster"][~is_past], links["trustee"][~is_past])["score"].to_numpy()
    labels = (links["weight"][~is_past] > 0).to_numpy()
    assert scores.mean() == pytest.approx(labels.mean(), abs=0.03)
    assert np.mean((scores - labels) ** 2) < 0.7 * labels.var()


def test_explanation_lists_the_contacts_and_sums_to_the_score(model, links):
    paths = links.query("weight > 0").merge(links, left_on="trustee", right_on="truster", suffixes=("", "_next"))
    pairs = paths.query("truster != trustee_next and trustee_next < 5").groupby(["truster", "trustee_next"])
    for (truster, trustee), expected in list(pairs)[:20]:
        row, explanation = model.assess_trust(truster, trustee).iloc[0], model.explain_trust(truster, trustee)
        table = explanation.table.query("reason in ['for', 'against']")
        assert (
            dict(zip(table["person"], table["weight"], strict=True))
            == expected.set_index("trustee")["weight_next"].to_dict()
        )
        assert (row["support_for"], row["support_against"]) == (sum(table["weight"] > 0), sum(table["weight"] < 0))
        assert explanation.baseline + explanation.table["contribution"].sum() == pytest.approx(row["score"])
        assert (table["contribution"] * table["weight"] >= 0).all()


def test_unknown_trustee_has_no_score(model):
    table = model.assess_trust([0, "typo", "typo"], ["typo", "other", 0])
    assert table["source"].tolist() == ["unknown", "unknown", "fallback"]
    assert table["score"].isna().tolist() == [True, True, False]
    assert "unknown" in str(model.explain_trust(0, "typo"))
    assert TrustAssessor().fit(tg.Dataset()).assess_trust("a", "b")["source"].item() == "unknown"


def test_account_with_only_distrust_scores_at_most_a_half_and_own_statement_decides():
    links = pd.concat([build_links(["a", "a"], ["b", "d"]), build_links(["b"], ["c"], -1)])
    model = TrustAssessor().fit(tg.Dataset(trust=links))
    table, explanation = model.assess_trust("a", ["c", "d"]), model.explain_trust("a", "d")
    assert table["source"].tolist() == ["unverified", "stated"]
    assert table["score"][0] <= 0.5 and table["score"][1] == 1
    assert explanation.baseline + explanation.table["contribution"].sum() == 1 and "nan" not in explanation.sentence


def test_ring_neither_vouches_for_a_member_nor_sinks_a_real_user(model, links):
    ring = pd.concat([add_ring(links[:0], 400, 50, 0, degree=10), build_links(range(400, 450), 20, -10)])
    table = TrustAssessor().fit(tg.Dataset(trust=pd.concat([links, ring]))).assess_trust(399, [400, 20])
    assert table["source"][0] == "unknown" and np.isnan(table["score"][0])
    assert table["score"][1] == pytest.approx(model.assess_trust(399, 20)["score"].item(), abs=0.05)


def test_saved_model_and_the_links_of_both_users_give_the_same_result(model, links, tmp_path):
    model.save(tmp_path / "assessor.model")
    own = tg.Dataset(trust=links[links["truster"].isin([7, 13]) | links["trustee"].isin([7, 13])])
    actual = tg.load_model(tmp_path / "assessor.model").assess_trust(7, 13, own=own)
    pd.testing.assert_frame_equal(actual, model.assess_trust(7, 13))
