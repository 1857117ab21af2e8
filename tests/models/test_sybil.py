import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trustgraph as tg
from tests.models.rings import add_ring, build_links, generate_community
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.models.reputation import compute_reputation, find_sybil_groups

REAL_COUNT = 400
COMMUNITY = generate_community(REAL_COUNT)


def build_dataset(*tables):
    return tg.Dataset(trust=pd.concat(tables).drop_duplicates(["truster", "trustee"]))


def get_ranks(data, **options):
    return compute_reputation(data, **options).set_index("user")["rank"]


def get_members(groups):
    return [set(users) for _, users in groups.groupby("group")["user"]]


@given(st.integers(20, 200), st.sampled_from([2, 4, 19]), st.integers(0, 5), st.integers(0, 4), st.integers(0, 99))
def test_ring_is_found_and_stays_out_of_the_top_tenth(size, degree, attack_link_count, camouflage_count, seed):
    ring = set(range(REAL_COUNT, REAL_COUNT + size))
    links = add_ring(COMMUNITY, REAL_COUNT, size, attack_link_count, degree, camouflage_count, seed=seed)
    data = build_dataset(links, build_links(sorted(ring), REAL_COUNT))
    assert get_ranks(data)[sorted(ring)].min() > (REAL_COUNT + size) / 10
    found = get_members(find_sybil_groups(data))[0]
    assert len(found & ring) >= 0.9 * max(len(found), size)


def test_hub_of_a_star_with_all_attack_links_stays_out_of_the_core(public_data):
    links = tg.Dataset(trust=public_data / "bitcoin-otc/soc-sign-bitcoinotc.csv.gz").trust.drop(columns="time")
    hub, leaves = 10_000, range(10_001, 10_100)
    for seed in range(4):
        victims = links["truster"].drop_duplicates().sample(5, random_state=seed).tolist()
        data = build_dataset(links, build_links([*leaves, *victims], hub), build_links(hub, leaves))
        assert get_ranks(data)[hub] > len(data.user_ids) / 10


def test_only_plain_pagerank_rewards_a_ring():
    data = build_dataset(add_ring(COMMUNITY, REAL_COUNT, 70, 0), build_links(range(REAL_COUNT, 470), REAL_COUNT))
    assert get_ranks(data, method="pagerank")[REAL_COUNT] == 1
    assert get_ranks(data)[REAL_COUNT] > 0.9 * REAL_COUNT


@pytest.mark.parametrize("weight", [-10, 10])
@pytest.mark.parametrize("degree", [0, 4])
def test_statements_of_fake_accounts_do_not_move_a_real_user(weight, degree):
    links = add_ring(COMMUNITY, REAL_COUNT, 100, 3 if degree else 0, degree)
    victim = get_ranks(build_dataset(links)).index[200]
    attacked = build_dataset(links, build_links(range(REAL_COUNT, 500), victim, weight))
    assert abs(get_ranks(attacked)[victim] - 201) <= 5
    assert victim not in set(find_sybil_groups(attacked, min_score=0)["user"])


def test_rings_are_separate_groups_above_a_small_disconnected_community():
    links = add_ring(add_ring(COMMUNITY, 400, 60), 460, 25, camouflage_count=2, real_count=REAL_COUNT, seed=1)
    data = build_dataset(links, add_ring(COMMUNITY[:0], 500, 6, 0, degree=5))
    groups = find_sybil_groups(data, min_score=0)
    assert get_members(groups) == [set(range(400, 460)), set(range(460, 485)), set(range(500, 506))]
    assert groups.loc[0, ["size", "links_inside", "links_in", "links_out"]].tolist() == [60, 240, 3, 0]


def test_group_that_formed_at_once_scores_above_one_that_formed_slowly():
    links = add_ring(add_ring(COMMUNITY, 400, 20, 0), 420, 20, 0)
    days = (links.index % 97).where(links["truster"] < 420, 50)
    groups = find_sybil_groups(build_dataset(links.assign(time=pd.to_datetime(days + 19_000, unit="D"))))
    assert get_members(groups) == [set(range(420, 440)), set(range(400, 420))]
    assert groups["first_time"][0] == groups["last_time"][0] == pd.Timestamp(19_050, unit="D", tz="UTC")


@pytest.mark.parametrize(("size", "bridge_count"), [(REAL_COUNT, 0), (100, 30)])
def test_equally_large_or_well_connected_community_keeps_its_reputation(size, bridge_count):
    bridges = build_links(range(bridge_count), range(REAL_COUNT, REAL_COUNT + bridge_count))
    data = build_dataset(COMMUNITY, generate_community(size, REAL_COUNT, seed=1), bridges)
    assert find_sybil_groups(data).empty
    assert get_ranks(data)[[0, REAL_COUNT]].max() <= 10


def test_seeds_expose_a_ring_that_outnumbers_the_real_users():
    data = build_dataset(add_ring(generate_community(50), 50, 200, 2))
    assert get_members(find_sybil_groups(data, seeds=[0, 1])) == [set(range(50, 250))]


@given(st.dictionaries(st.tuples(st.integers(0, 7), st.integers(0, 7)), st.sampled_from([-2, 1, 3]), max_size=20))
def test_any_tiny_graph_has_finite_scores_whatever_its_row_order(weights):
    rows = [(0, 9, -1), *((*pair, weight) for pair, weight in weights.items() if pair[0] != pair[1])]
    links = pd.DataFrame(rows, columns=["truster", "trustee", "weight"])
    table = compute_reputation(build_dataset(links))
    assert table["score"].abs().max() <= 1 and table["score"].notna().all()
    pd.testing.assert_frame_equal(table, compute_reputation(build_dataset(links[::-1])))
    assert find_sybil_groups(build_dataset(links), min_score=0)["user"].is_unique


def test_empty_graph_has_no_groups():
    assert find_sybil_groups(tg.Dataset()).columns[:4].tolist() == ["group", "user", "score", "size"]


def test_invalid_options_are_rejected():
    with pytest.raises(tg.InputError, match=r"method.*'eigen'"):
        compute_reputation(tg.Dataset(), method="eigen")
    with pytest.raises(tg.InputError, match=r"min_score.*2"):
        find_sybil_groups(tg.Dataset(), min_score=2)
    with pytest.raises(tg.InputError, match="seeds trusts anyone"):
        find_sybil_groups(build_dataset(build_links([0], [1])), seeds=1)


def test_graph_of_small_circles_keeps_most_users_out_of_groups():
    data = generate_demo_dataset()
    assert len(find_sybil_groups(data)) < 0.1 * len(data.user_ids)
