import math
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import hmg
from hmg.errors import InputError


def edges_of(block, relation):
    sources, targets = block.graph.edges(etype=relation)
    weights = block.graph.edges[relation].data["weight"].tolist()
    return dict(zip(zip(block.ids[sources.numpy()], block.ids[targets.numpy()]), weights))


def slow_edges(term_lists):
    """TF-IDF cosines by a loop over all pairs."""
    posts_with = Counter(term for terms in term_lists for term in set(terms))
    rows = [
        {
            t: (1 + math.log(n)) * math.log((len(term_lists) + 100) / posts_with[t])
            for t, n in Counter(terms).items()
        }
        for terms in term_lists
    ]
    return {
        (str(i), str(j)): sum(a[t] * b[t] for t in a if t in b)
        / math.hypot(*a.values())
        / math.hypot(*b.values())
        for i, a in enumerate(rows)
        for j, b in enumerate(rows)
        if i != j and a.keys() & b.keys()
    }


terms = st.lists(st.sampled_from("abcdefg"), max_size=4)
tables = st.lists(
    st.fixed_dictionaries(
        dict.fromkeys(["words", "entities", "hashtags", "mentions", "urls"], terms)
        | {"author": st.sampled_from("abxyz")}
    ),
    min_size=1,
    max_size=12,
).map(lambda rows: pd.DataFrame(rows).assign(id=range(len(rows))))


@settings(max_examples=12)
@given(tables)
def test_the_exact_graph_matches_a_loop_over_all_pairs(table):
    [block] = hmg.build_graphs(table, max_neighbours=None, relations={"link": "urls"})

    expected = {
        "word": slow_edges(table.words),
        "entity": slow_edges(table.entities + table.hashtags),
        "user": slow_edges(table.mentions + table.author.map(lambda name: [name])),
        "link": slow_edges(table.urls),
    }
    for relation, edges in expected.items():
        assert edges_of(block, relation) == pytest.approx(edges, rel=1e-4)
    assert edges_of(block, "combined").keys() == set().union(*expected.values())
    assert block.graph.ntypes == ["post"]
    assert block.graph.num_nodes() == len(table)


@settings(max_examples=12)
@given(tables)
def test_the_bounded_graph_keeps_the_strongest_neighbours(table):
    [block] = hmg.build_graphs(table, max_neighbours=2)

    found, every = edges_of(block, "word"), slow_edges(table.words)
    for post in block.ids:
        kept, strongest = (
            sorted(w for (_, to), w in edges.items() if to == post) for edges in (found, every)
        )
        assert kept == pytest.approx(strongest[-2:], rel=1e-4)


def tagged(count, share):
    nothing = [[]] * count
    hashtags = [["hub"] if at < share * count else [] for at in range(count)]
    return pd.DataFrame(
        {"id": range(count), "words": nothing, "entities": nothing, "mentions": nothing, "hashtags": hashtags}
    )


def test_a_hashtag_on_very_many_posts_gives_few_edges_or_a_clear_refusal():
    [block] = hmg.build_graphs(tagged(30_000, 0.5), text_width=8)

    assert block.graph.num_edges("entity") == 12 * 15_000
    with pytest.raises(InputError, match="Set max_neighbours"):
        hmg.build_graphs(tagged(30_000, 0.5), max_neighbours=None)


def test_terms_that_are_too_common_or_too_rare_form_no_relation():
    assert hmg.build_graphs(tagged(200, 1))[0].graph.num_edges("entity") == 0
    assert hmg.build_graphs(tagged(200, 0.02), min_term_posts=5)[0].graph.num_edges("entity") == 0
    assert hmg.build_graphs(tagged(200, 0.02), min_term_posts=4)[0].graph.num_edges("entity") == 12


def test_nodes_carry_features_labels_and_ids_across_blocks():
    table = pd.DataFrame(
        {
            "id": ["d", "c", "b", "a"],
            "text": ["ferry strike", "lunch", "ferry strike", "comet"],
            "created_at": [
                "2024-05-07T18:00Z",
                "2024-05-07T06:00Z",
                "2024-05-06T12:00Z",
                "2024-05-06T13:00Z",
            ],
            "event": ["strike", "-1", "strike", None],
        }
    )

    first, second = hmg.build_graphs(table)

    assert (first.key, list(first.ids), list(second.ids)) == ("2024-05-06", ["b", "a"], ["c", "d"])
    assert first.graph.ndata["label"].tolist() == [0, -2]
    assert second.graph.ndata["label"].tolist() == [-1, 0]
    torch.testing.assert_close(first.graph.ndata["feat"][0, :-2], second.graph.ndata["feat"][1, :-2])
    assert first.graph.ndata["feat"][0, -2:].tolist() == pytest.approx([0.45418, 0.5])


def test_users_can_bring_their_own_features():
    table = pd.DataFrame({"id": ["b", "a"], "text": "hi", "mine": list(np.array([[1.0, 2], [3, 4]]))})

    assert hmg.build_graphs(table, features="mine")[0].graph.ndata["feat"][:, :2].tolist() == [[3, 4], [1, 2]]
    assert hmg.build_graphs(table)[0].posts.mine.str[0].tolist() == [3, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "ragged"}, "same number of finite values"),
        ({"features": "absent"}, "no column 'absent'"),
        ({"relations": {"link": "text"}}, "must hold a list"),
        ({"relations": {"word": "ragged"}}, "built in"),
        ({"neighbours": 3}, "no option 'neighbours'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        hmg.build_graphs(pd.DataFrame({"text": ["a", "b"], "ragged": [[1], [2, 3, 4]]}), **options)


def test_a_corpus_gives_the_graphs_of_its_posts_whatever_their_order(posts, tmp_path):
    posts = posts[::4]
    hmg.preprocess(posts, tmp_path / "corpus")

    stored, direct = (
        hmg.build_graphs(tmp_path / "corpus"),
        hmg.build_graphs(posts.sample(frac=1, random_state=0)),
    )

    assert len(stored) == len(direct) == 5
    for one, other in zip(stored, direct):
        assert all(edges_of(one, relation) == edges_of(other, relation) for relation in other.graph.etypes)
        assert torch.equal(one.graph.ndata["feat"], other.graph.ndata["feat"])
    assert edges_of(hmg.build_graphs(stored[0].posts)[0], "combined") == edges_of(stored[0], "combined")
    assert len(pd.read_parquet(tmp_path / "corpus" / "posts.parquet")) == len(posts)


@pytest.fixture(scope="module")
def small():
    table = pd.DataFrame(
        {
            "id": list("abcde"),
            "text": ["ferry strike <b>", "ferry strike today\x0b", "ferry late", "strike over", "comet"],
            "created_at": ["2024-05-06T10:00Z"] * 4 + [None],
            "author": ["ana", "ana", None, "bo", "cy"],
        }
    )
    return hmg.build_graphs(table, max_neighbours=1)[0]


def test_a_graph_is_the_same_in_pandas_scipy_and_networkx(small, tmp_path):
    table = small.edges()

    assert list(table) == ["relation", "source", "target", "weight"]
    assert edges_of(small, "word").keys() != {pair[::-1] for pair in edges_of(small, "word")}
    for relation in small.graph.etypes:
        expected, own = edges_of(small, relation), table[table.relation == relation]
        assert dict(zip(zip(own.source, own.target), own.weight)) == expected
        matrix = small.to_scipy(relation).todok()
        assert {tuple(small.ids[[*pair]]): weight for pair, weight in matrix.items()} == expected
        assert nx.get_edge_attributes(small.to_networkx(relation), "weight") == expected
    with pytest.raises(InputError, match="no relation 'words'"):
        small.to_scipy("words")


@pytest.mark.parametrize("kind", ["gexf", "graphml"])
def test_a_graph_survives_the_files_that_gephi_opens(kind, small, tmp_path):
    getattr(nx, f"write_{kind}")(small.to_networkx(), tmp_path / "graph")

    read = getattr(nx, f"read_{kind}")(tmp_path / "graph")

    assert sorted(read) == list("abcde")
    assert nx.get_edge_attributes(read, "weight") == pytest.approx(edges_of(small, "combined"))
    assert read.nodes["a"]["created_at"] == "2024-05-06T10:00:00Z" and "author" not in read.nodes["c"]


@pytest.mark.parametrize(
    "own",
    [
        {"hashtags": ["#Ferry #strike", "ferry", None, "#comet,#Strike"]},
        {"hashtags": ["['ferry', 'strike']", "['Ferry']", "[]", "comet strike"]},
        {
            "entities": [
                [("New York", "GPE"), ("Oslo", "GPE")],
                [("New York", "LOC")],
                [],
                ["x", ["Oslo", "GPE"]],
            ]
        },
        {
            "entities": [
                "[('New York', 'GPE'), ('Oslo', 'GPE')]",
                "New York",
                "",
                '[["Oslo", "GPE"], ["x", "y"]]',
            ]
        },
    ],
)
def test_own_terms_may_be_text_or_pairs(own, tmp_path):
    table = pd.DataFrame({"id": list("abcd"), "text": "hello", **own})
    table.to_csv(tmp_path / "posts.csv", index=False)

    for posts in (table, tmp_path / "posts.csv"):
        [block] = hmg.build_graphs(posts)

        assert edges_of(block, "entity").keys() == {("a", "b"), ("b", "a"), ("a", "d"), ("d", "a")}


def test_columns_that_only_share_a_name_with_terms_are_passed_over():
    table = pd.DataFrame(
        {"text": ["#Ferry @ana", "#ferry late @ana"], "mentions": 1, "entities": [{"urls": []}] * 2}
    )

    [block] = hmg.build_graphs(table)

    assert block.graph.num_edges("user") == block.graph.num_edges("entity") == 2


def test_files_and_reading_options_are_taken_as_by_detect(tmp_path):
    table = pd.DataFrame(
        {"a": ["grève du ferry", "grève finie"], "b": ["05/06/2024", "05/06/2024"], "id": [1, 2]}
    )
    table.to_csv(tmp_path / "posts.csv", index=False, encoding="cp850")
    options = {"columns": {"text": "a", "created_at": "b"}, "date_order": "day-first"}
    labels = pd.DataFrame({"id": [1], "event": ["strike"]})

    for posts, more in ((table, {}), (tmp_path / "posts.csv", {"encoding": "cp850"})):
        [block] = hmg.build_graphs(posts, labels=labels, **options, **more)

        assert (block.key, block.graph.num_edges("word")) == ("2024-06-05", 2)
        assert block.graph.ndata["label"].tolist() == [0, -2]
