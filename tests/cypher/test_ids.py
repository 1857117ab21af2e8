"""A pasted query finds a user however the id is spelled. Browser sends 7 as 7.0."""

from unicodedata import normalize

import pytest

from tests.cypher.tables import get_rows
from tests.graphs import clear_graph
from trustgraph.errors import InputError
from trustgraph.store.query_loader import load_query


@pytest.mark.parametrize("stored_id", [7, "7"])
def test_every_spelling_of_integer_id_reads_and_writes_one_user(client, stored_id):
    clear_graph(client)
    client.configure()
    client.query("CREATE (:User {id: $id}), (:User {id: '007'})-[:TRUSTS]->(:User {id: 'c'})", id=stored_id)
    for spelling in (7, 7.0, "7"):
        client.query(load_query("state_trust"), truster=spelling, trustee="b", weight=None)
        actual = client.query(load_query("trusted"), user=spelling, depth=1)
        assert repr(actual[["truster", "trustee"]].to_numpy().tolist()) == repr([[stored_id, "b"]])
        assert get_rows(client.query(load_query("withdraw_trust"), truster=spelling, trustee="b")) == [(1,)]
    assert client.cypher("summary")["users"][0] == 4
    assert client.cypher("trusted", user="007")["trustee"].tolist() == ["c"]
    assert client.query(load_query("neighbourhood"), user=7.5).empty
    with pytest.raises(InputError, match="'nobody'"):
        client.trust_between(7, "nobody")


@pytest.mark.parametrize("stored_forms", [["NFC"], ["NFD"], ["NFD", "NFC"]], ids="+".join)
def test_text_id_in_either_unicode_form_finds_one_node(client, stored_forms):
    clear_graph(client)
    stored_ids = [normalize(form, "Zoë") for form in stored_forms]
    client.query(
        "CREATE (other:User {id: 'b'}) WITH other UNWIND $ids AS id "
        "CREATE (:User {id: id})-[:TRUSTS]->(other)-[:RATED {rating: 4}]->(:Item {id: id})",
        ids=stored_ids,
    )
    for form in ("NFC", "NFD"):
        spelling = normalize(form, "Zoë")
        parameters = {"user": spelling, "items": [spelling], "k": 1, "depth": 1, "newcomer": None}
        actual = client.query(load_query("predict_rating"), **parameters)
        assert actual[["user", "item", "support"]].to_numpy().tolist() == [[stored_ids[-1], stored_ids[-1], 1]]
    assert client.query(load_query("trusted"), user="Zoe", depth=1).empty
