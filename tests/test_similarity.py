import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances
from sklearn.svm import SVC

import hmg
from hmg.models.groups import Groups
from hmg.models.sampling import (
    PAPER_FEATURES,
    SimilarityConfig,
    features_against,
    post_groups,
    sample_examples,
)
from hmg.models.similarity import Pairs
from hmg.models.single_pass import single_pass
from hmg.models.svm import Examples, SvmConfig, fit_svm
from hmg.posts import clean_posts
from hmg.text.extraction import extract


def photos(events=12, each=10, seed=0):
    """Photos with tags and no text. Events overlap in time, and a third of the photos have no place."""
    rng = np.random.default_rng(seed)
    rows = [
        {
            "created_at": pd.Timestamp("2024-05-01", tz="UTC")
            + pd.Timedelta(hours=int(12 * event + rng.integers(30))),
            "tags": ["concert", f"band{event}", f"venue{event % 4}", f"own{event}x{at}"],
            "lat": 40 + event + rng.normal(0, 0.001) if at % 3 else None,
            "lon": 5.0,
            "event": event,
        }
        for event in range(events)
        for at in range(each)
    ]
    return (
        pd.DataFrame(rows).sort_values("created_at", kind="stable", ignore_index=True).reset_index(names="id")
    )


def groups_of(table):
    return post_groups(extract(clean_posts(table)))[0]


def test_the_three_similarities_compare_a_post_with_a_centroid():
    table = pd.DataFrame(
        {
            "created_at": ["2024-05-01T10:00Z", "2024-05-01T12:00Z", "2024-05-01T14:00Z", None],
            "lat": [10, 10, 48.0, None],
            "lon": [179.9, -179.9, 2.0, None],
            "tags": [["jazz"], ["blues"], ["jazz"], ["blues"]],
        }
    )
    posts = groups_of(table)

    full, bare = features_against(posts.take(np.array([2, 3])), posts.merge(np.array([0, 0, -1, -1])))[:, 0]

    km = haversine_distances(np.radians([[10, 180], [48, 2]]))[0, 1] * 6371
    expected = [
        1 - math.log(180) / math.log(525_600),
        1 - math.log(10 * km) / math.log(200_151),
        math.sqrt(0.5),
    ]
    assert full.tolist() == pytest.approx(expected, abs=1e-4)
    assert np.isnan(bare).tolist() == [True, True, False]


def test_groups_survive_storage_and_meet_across_vocabularies():
    monday, tuesday = (
        groups_of(pd.DataFrame({"tags": [tags]})) for tags in (["jazz", "bern"], ["oslo", "jazz"])
    )

    cosine = features_against(tuesday, Groups.from_arrays(monday.to_arrays()))[0, 0, 2]

    assert cosine == pytest.approx(0.5)


def paired(good, bad):
    matches = np.repeat([True, False], len(good))
    return Examples(
        np.vstack([good, bad]).astype("f"), matches, np.ones(len(matches)), np.tile(np.arange(len(good)), 2)
    )


def test_ranking_ignores_what_a_posts_candidates_share():
    rng = np.random.default_rng(0)
    level = rng.normal(0, 50, 300)
    good, bad = np.c_[level + 1, rng.random(300)], np.c_[level, rng.random(300)]

    svm = fit_svm(paired(good, bad), SvmConfig(c=100))

    assert (svm.logits(good) > svm.logits(bad)).mean() > 0.99


@pytest.mark.parametrize("kind", ["ranking", "standard"])
def test_only_the_rbf_kernel_learns_that_the_middle_is_best(kind):
    rng = np.random.default_rng(0)
    good, bad = rng.normal(0, 0.2, (200, 1)), rng.choice([-2, 2], (200, 1)) + rng.normal(0, 0.2, (200, 1))
    linear, rbf = (fit_svm(paired(good, bad), SvmConfig(svm=kind, kernel=k)) for k in ("linear", "rbf"))

    assert (rbf(good) > rbf(bad)).all()
    assert (linear(good) > linear(bad)).mean() < 0.7


@pytest.mark.parametrize(
    ("kernel", "more"), [("rbf", {}), ("linear", {"standardise": False, "loss": "hinge"})]
)
def test_the_standard_svm_scores_as_libsvm_does_far_from_its_examples_too(kernel, more):
    rng = np.random.default_rng(0)
    # As with nearest sampling: all examples are close in time, and the candidates to rank are not.
    good, bad = (np.c_[rng.normal(0.7, 0.02, 300), rng.random(300), rng.beta(a, 4, 300)] for a in (3, 0.7))
    examples, candidates = paired(good, bad), rng.random((2000, 3)) * [1, 1, 0.8]

    ours = fit_svm(examples, SvmConfig(svm="standard", kernel=kernel, **more))
    libsvm = SVC(kernel=kernel, gamma=1 / 3).fit(examples.features, examples.matches)

    assert np.corrcoef(ours.logits(candidates), libsvm.decision_function(candidates))[0, 1] > 0.99
    assert np.corrcoef(ours.logits(good), libsvm.decision_function(good))[0, 1] > 0.999


def test_scores_are_probabilities_and_a_missing_feature_is_not_a_zero():
    rng = np.random.default_rng(0)
    truth = rng.random(4000) < 0.5
    features = (rng.normal(size=(4000, 2)) + 5 + truth[:, None]).astype("f")
    features[::4, 1] = np.nan

    svm = fit_svm(Examples(features, truth, np.ones(4000), np.arange(4000)), SvmConfig(svm="standard"))

    exact = 1 / (1 + np.exp(-np.nansum(features - 5.5, axis=1)))
    assert np.abs(svm(features) - exact).mean() < 0.03
    missing, zero = svm(np.array([[6.5, np.nan], [6.5, 0]]))
    assert missing > 0.6 > 0.3 > zero


def test_thinning_keeps_the_weight_of_each_kind():
    rng = np.random.default_rng(0)
    examples = Examples(
        np.zeros((20_000, 1)), rng.random(20_000) < 0.3, rng.pareto(2, 20_000) + 0.1, np.arange(20_000)
    )

    thin = examples.thinned(2000, rng)

    assert len(thin) == 2000
    assert thin.weights[thin.matches].sum() == pytest.approx(
        examples.weights[examples.matches].sum(), rel=0.1
    )


def test_sampling_is_balanced_leaves_the_post_out_and_nearest_is_hardest():
    table = photos()
    posts, labels = groups_of(table), table.event.to_numpy()
    drawn = {
        name: sample_examples(
            posts, labels, SimilarityConfig(sampling=name, examples=30), np.random.default_rng(0)
        )
        for name in ("random", "time", "nearest")
    }

    assert all(each.matches.sum() == 30 == len(each) / 2 for each in drawn.values())
    rest = posts.merge(np.where((labels == labels[0]) & (table.id > 0), 0, -1))
    np.testing.assert_allclose(
        drawn["time"].features[0], features_against(posts.take(np.array([0])), rest)[0, 0], rtol=1e-5
    )
    assert not np.allclose(drawn["random"].features[:30], drawn["time"].features[:30], equal_nan=True)
    nearest, timed = (np.nansum(drawn[name].features[30:], axis=1) for name in ("nearest", "time"))
    assert (nearest >= timed).all()


def test_single_pass_matches_a_loop_that_recomputes_every_centroid():
    table = photos(events=8)
    posts, labels = groups_of(table), table.event.to_numpy()
    svm = fit_svm(sample_examples(posts, labels, SimilarityConfig(), np.random.default_rng(0)), SvmConfig())

    slow = [0]
    for post in range(1, len(posts)):
        opened = max(slow) + 1
        both = posts.take(np.arange(post + 1)).merge(np.array([*slow, opened]))
        scores = svm(Pairs(both, np.arange(opened), np.full(opened, opened)).features(PAPER_FEATURES))
        slow.append(int(scores.argmax()) if scores.max() > 0.3 else opened)

    assert single_pass(posts, svm, 0.3).tolist() == slow
    assert 8 <= max(slow) + 1 < 40


@pytest.mark.parametrize("svm", ["ranking", "standard"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_leave_one_out_finds_planted_events_but_not_shuffled_ones(svm, kernel):
    table, config = photos(events=24), {"svm": {"svm": svm, "kernel": kernel}}
    shuffled = table.assign(event=np.random.default_rng(0).permutation(table.event))

    planted = hmg.leave_one_out(table, config=config)

    assert len(planted) == 6
    assert planted.accuracy.mean() > 0.9
    assert hmg.leave_one_out(shuffled, config=config).accuracy.mean() < 0.3


@pytest.mark.parametrize("preset", ["similarity", None])
def test_photos_without_text_are_clustered(preset, tmp_path):
    if preset:
        hmg.train(photos(), tmp_path, preset=preset, block="4w")
    unseen = photos(seed=1).assign(author="one photographer")

    found = (
        hmg.detect(unseen, model=tmp_path if preset else None, block="4w").assignments.set_index("id").event
    )

    assert adjusted_rand_score(unseen.event, found[unseen.id.astype(str)].fillna("none")) > 0.8


def test_titled_photos_of_one_photographer_are_events_but_one_accounts_hashtags_are_not():
    album = photos(events=1, each=20).assign(
        author="one", text=[f"Skerry Pipers live {n}" for n in range(20)]
    )
    advert = album.assign(text=album.text + " #concert #band0 #venue0")

    assert hmg.detect(album, block="4w").assignments.event.notna().all()
    assert hmg.detect(advert, block="4w").assignments.event.isna().all()
