"""BM25, ALS and implicit's other models, against implicit and against plain dense algebra."""

import warnings
from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from implicit import nearest_neighbours as oracle
from implicit.cpu._als import calculate_loss
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

from tests.support import catalogue_of, letters, visits_of
from wikirecs.data.batch import Batch
from wikirecs.data.task import Task
from wikirecs.data.timeline import Timeline
from wikirecs.data.visits import Visits
from wikirecs.errors import InputError
from wikirecs.recommenders import RECOMMENDERS
from wikirecs.recommenders.factors import solver
from wikirecs.recommenders.neighbours import similarity
from wikirecs.runtime.blas import one_blas_thread
from wikirecs.runtime.ragged import Ragged

ITEM_ITEM = ["bm25", "implicit_bm25", "cosine", "tfidf", "item_item"]
FACTORS = ["als", "implicit_als", "bpr", "lmf"]


@cache
def log(editors=300, pages=9000, seed=0):
    """Skewed both ways, with returns: most pages have one editor, and some have dozens."""
    random = np.random.default_rng(seed)
    editor = np.repeat(np.arange(editors), 3 + random.lognormal(2, 1.3, editors).astype(int))
    page = random.permutation(pages)[(pages * random.random(len(editor)) ** 3).astype(int)]
    page = np.where(random.random(len(page)) < 0.3, np.roll(page, 2), page)
    catalogue = catalogue_of(*([str(n) for n in range(size)] for size in (editors, pages)))
    return Visits(editor.astype(np.int32), page.astype(np.int32), np.arange(len(page)), catalogue)


def dense_log():
    return log(editors=400, pages=60)


def earlier(visits):
    """Without a tenth of the editors, and without everyone's later visits."""
    rows = visits.by_editor
    return visits.take(
        (visits.editor % 10 > 0) & (rows.positions < 0.8 * rows.lengths[rows.owners])
    )


def batch_of(visits, k=20, editors=None, exclusion="current"):
    editors = np.arange(visits.catalogue.n_editors) if editors is None else np.array(editors)
    ends = visits.by_editor.offsets[editors + 1]
    return Batch.of(
        visits, editors, ends, np.zeros(len(editors), int), Task(exclusion), k, Timeline(visits)
    )


def made(name, **settings):
    kind = RECOMMENDERS[name]
    small = {"factors": 12, "iterations": 4} if name in FACTORS else {"neighbours": 15}
    return kind(kind.Settings(**small | settings))


def fitted(name, visits, **settings):
    model = made(name, **settings)
    model.fit(visits)
    return model


def assert_top(lists, scores, excluded, k, tolerance):
    """Each list has the k best scores that it may, in order. Unlistable pages score −inf."""
    for listed, row, banned in zip(lists, scores.copy(), excluded, strict=True):
        row[banned] = -np.inf
        best = np.sort(row[np.isfinite(row)])[::-1][:k]
        assert len(set(listed)) == len(listed) == len(best)
        assert row[listed] == pytest.approx(best, abs=tolerance * np.abs(best).max(initial=0))


def weights(visits, k1=100, b=0.25):
    return oracle.bm25_weight(visits.counts().matrix.T, K1=k1, B=b).T.tocsr().astype(np.float32)


@pytest.mark.parametrize("visits", [log, dense_log])
@pytest.mark.parametrize("name", ITEM_ITEM)
def test_neighbour_scores_equal_implicits(name, visits):
    counts = visits().counts()
    theirs = {
        "cosine": oracle.CosineRecommender(K=15),
        "tfidf": oracle.TFIDFRecommender(K=15),
        "item_item": oracle.ItemItemRecommender(K=15),
    }.get(name, oracle.BM25Recommender(K=15, K1=0.25, B=0.75))
    with warnings.catch_warnings(action="ignore"):
        theirs.fit(counts.matrix.astype(np.float64), show_progress=False)
    ours = fitted(name, visits()).neighbours.rows(counts.pages)
    ranked = [np.sort(m.toarray().astype(np.float32))[:, -16:] for m in (ours, theirs.similarity)]
    np.testing.assert_allclose(*ranked, rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("count", [1, 3, 10, 1000])
@pytest.mark.parametrize("seed", range(6))
def test_search_finds_exactly_the_nearest_pages_and_breaks_ties_by_page(seed, count):
    random = np.random.default_rng(seed)
    filled = random.random((25, 200)) < random.random((25, 1)) * random.random(200) ** (seed + 1)
    filled = filled[filled.any(axis=1)][:, filled.any(axis=0)]
    # Small whole numbers tie often, and add up without rounding.
    source, target = (filled * random.integers(1, 4, filled.shape) for _ in range(2))
    expected = source.T @ target
    np.put_along_axis(expected, np.argsort(-expected, kind="stable")[:, count:], 0, axis=1)
    found = similarity.search(csr_matrix(source), csr_matrix(target), count, "")
    assert np.array_equal(found.rows(np.arange(len(expected))).toarray(), expected)


@pytest.mark.parametrize("name", ["bm25", "implicit_bm25"])
def test_item_item_lists_are_the_best_sums_over_the_whole_history(name):
    model, batch = fitted(name, earlier(log())), batch_of(log())
    history = csr_matrix((np.ones(len(log())), (log().editor, log().page)), (300, 9000))
    scores = (history @ model.neighbours.rows(np.arange(9000))).toarray()
    scores[scores == 0] = -np.inf
    plain, filtered = model.recommend_both(batch)
    assert_top(plain, scores, batch.excluded, 20, 1e-5)
    assert_top(filtered, scores, batch.history, 20, 1e-5)


def test_bm25_lists_equal_implicits_where_no_neighbour_is_cut():
    visits = log(editors=60, pages=900)
    counts, theirs = visits.counts(), oracle.BM25Recommender(K=900, K1=0.25, B=0.75)
    with warnings.catch_warnings(action="ignore"):
        theirs.fit(counts.matrix, show_progress=False)
    pages, values = theirs.recommend(np.arange(60), counts.matrix, 900, False)
    scores = np.full((60, 900), -np.inf)
    scores[np.nonzero(pages >= 0)[0], counts.pages[pages[pages >= 0]]] = values[pages >= 0]
    batch = batch_of(visits)
    lists = fitted("bm25", visits, neighbours=900).recommend(batch)
    assert_top(lists, scores, batch.excluded, 20, 1e-5)


def test_als_confidences_are_implicits_bm25_weights():
    counts = log().counts()
    pages = Ragged(counts.matrix.indptr, counts.pages[counts.matrix.indices])
    ours = fitted("als", log()).confidences(pages, counts.matrix.data)
    np.testing.assert_allclose(ours, weights(log()).data, rtol=1e-5)


@pytest.mark.parametrize(
    ("factors", "penalty", "iterations"), [(16, 0.01, 15), (8, 1, 1), (24, 30, 5), (80, 0.01, 8)]
)
def test_als_loss_is_no_worse_than_implicits(factors, penalty, iterations):
    confidence = weights(log(editors=60 if factors > 60 else 300))
    with one_blas_thread():
        ours = solver.train(confidence, factors, penalty, iterations, 0)
        theirs = AlternatingLeastSquares(
            factors, penalty, iterations=iterations, random_state=0, num_threads=1
        )
        theirs.fit(confidence, show_progress=False)
        pages = (ours.terms @ ours.table)[np.argsort(ours.columns)]
        losses = [
            calculate_loss(confidence, x.astype(float), y.astype(float), penalty, 1)
            for x, y in [(ours.editors, pages), (theirs.user_factors, theirs.item_factors)]
        ]
    assert losses[0] <= losses[1]


def test_blended_page_factors_solve_their_normal_equations_at_any_confidence():
    confidence = weights(log())
    confidence.data[::3] = 0.2
    confidence.data[1::7] = 1
    found = solver.train(confidence, 10, 0.1, 2, 0)
    x, y = found.editors.astype(float), found.terms @ found.table
    c = confidence.toarray().T[found.columns]
    assert {1, 2, solver.MOST_BLENDED, solver.MOST_BLENDED + 1} < {*(c > 0).sum(axis=1)}
    systems = np.einsum("pe,ef,eg->pfg", np.where(c, c, 1), x, x, optimize=True) + 0.1 * np.eye(10)
    exact = np.linalg.solve(systems, (c @ x)[..., None])[..., 0]
    blended = (c > 0).sum(axis=1) <= solver.MOST_BLENDED
    np.testing.assert_allclose(y[blended], exact[blended], atol=2e-5)
    np.testing.assert_allclose(found.gram, y.T @ y, atol=1e-4 * found.gram.max())


@pytest.mark.parametrize(("visits", "k"), [(log, 1), (log, 20), (log, 5000), (dense_log, 50)])
def test_als_lists_are_the_true_top_k_of_implicits_fold_in(visits, k):
    fit, batch = earlier(visits()), batch_of(visits(), k, range(0, 300, 7))
    model, pages = made("als"), fit.counts().pages
    with one_blas_thread():
        found = model.train(weights(fit))
        model.train = lambda _confidence: deepcopy(found)
        model.fit(fit)
        theirs = AlternatingLeastSquares(12, 0.01, dtype=np.float64)
        theirs.item_factors = (found.terms @ found.table)[np.argsort(found.columns)].astype(float)
        known = np.isin(batch.seen.pages.values, pages)
        history = batch.seen.pages.keep(known)
        confidence = model.confidences(history, batch.seen.visits[known])
        cells = confidence, np.searchsorted(pages, history.values), history.offsets
        queries = theirs.recalculate_user(
            batch.editors, csr_matrix(cells, (len(batch), len(pages)))
        )
    scores = np.full((len(batch), fit.catalogue.n_pages), -np.inf)
    scores[np.ix_(history.lengths > 0, pages)] = (
        queries[history.lengths > 0] @ theirs.item_factors.T
    )
    plain, filtered = model.recommend_both(batch)
    assert_top(plain, scores, batch.excluded, k, 2e-4)
    assert_top(filtered, scores, batch.history, k, 2e-4)


@pytest.mark.parametrize("name", ITEM_ITEM + FACTORS)
def test_threads_batches_and_saving_change_nothing(name, tmp_path, monkeypatch):
    batch, results = batch_of(log()), []
    for threads in "13":
        monkeypatch.setenv("WIKIRECS_THREADS", threads)
        model, folder = fitted(name, earlier(log())), tmp_path / threads
        folder.mkdir()
        model.save(folder)
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
        results.append((files, [lists.tolist() for lists in model.recommend_both(batch)]))
    assert results[0] == results[1]
    loaded, (plain, filtered) = made(name), results[0][1]
    loaded.load(folder)
    assert loaded.recommend(batch.filtered()).tolist() == filtered
    assert loaded.recommend(replace(batch, k=3)).tolist() == [row[:3] for row in plain]
    for editor in range(0, 300, 9):
        assert loaded.recommend(batch_of(log(), editors=[editor])).tolist() == [plain[editor]]


@pytest.mark.parametrize("name", ITEM_ITEM + FACTORS)
def test_seen_pages_never_return_and_short_lists_stay_short(name):
    visits = visits_of("ab", "abc", "z")
    model = fitted(name, visits.take(visits.editor < 2))
    assert letters(model.recommend(batch_of(visits, 3).filtered())) == ["c", "", ""]
    assert len(model.recommend(batch_of(visits, editors=np.zeros(0, int)))) == 0


@pytest.mark.parametrize("name", ITEM_ITEM + FACTORS)
def test_a_new_editors_history_is_used(name):
    groups = ["abcdef", "bcdefa", "cdef", "abde", "uvwxyz", "vwxyzu", "wxyz", "uvxy"] * 3
    visits = visits_of(*groups, "abcd", "uvwx")
    settings = {"factors": 2, "iterations": 300} if name in FACTORS else {}
    model = fitted(name, visits.take(visits.editor < 24), **settings)
    lists = model.recommend(batch_of(visits, 2, [24, 25]).filtered())
    assert [sorted(row) for row in letters(lists)] == [["e", "f"], ["y", "z"]]


@pytest.mark.parametrize("name", ["bm25", "als"])
def test_ties_go_to_the_lower_page(name):
    visits = visits_of("tqsrp", "abcdefgh", "ijkl", "t")
    model = fitted(name, visits.take(visits.editor < 3))
    assert letters(model.recommend(batch_of(visits, 3, [3]))) == ["pqr"]


@pytest.mark.parametrize(("visits", "ordinary"), [(log, False), (dense_log, True)])
def test_implicit_finds_the_neighbours_of_few_pages_with_many_editors(visits, ordinary):
    ours, theirs = (fitted(name, visits()).values for name in ("bm25", "implicit_bm25"))
    assert np.array_equal(ours, theirs) == ordinary


@pytest.mark.parametrize("shape", [(2000, 80), (300, 400)])
def test_als_fits_dense_logs_of_either_shape_as_well_as_implicit(shape):
    confidence, losses = weights(log(*shape)), []
    for name in ("als", "implicit_als"):
        with one_blas_thread():
            found = made(name, iterations=15).train(confidence)
            judge = AlternatingLeastSquares(12, 0.01)
            judge.item_factors = (found.terms @ found.table)[np.argsort(found.columns)]
            editors = judge.recalculate_user(np.arange(confidence.shape[0]), confidence)
            losses.append(calculate_loss(confidence, editors, judge.item_factors, 0.01, 1))
    assert losses[0] <= 1.01 * losses[1]


@pytest.mark.parametrize("name", ITEM_ITEM + FACTORS)
def test_a_model_too_large_for_memory_names_its_setting(name, monkeypatch):
    import psutil

    memory = psutil.virtual_memory()._replace(available=10**6)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    setting = "factors" if name in FACTORS else "neighbours"
    with pytest.raises(InputError, match=f"Lower model.{name}.{setting}"):
        fitted(name, log(), **{setting: 10**7})


@pytest.mark.parametrize("name", ITEM_ITEM + FACTORS)
def test_every_value_of_the_search_grid_is_a_valid_setting(name):
    grid = RECOMMENDERS[name].search
    assert grid
    for setting, values in grid.items():
        assert [getattr(made(name, **{setting: v}).settings, setting) for v in values] == values


@pytest.mark.parametrize("name", ["bm25", "als"])
def test_pages_beyond_the_fits_catalogue_are_passed_over(name):
    model, visits = fitted(name, visits_of("abcde", "fghi")), visits_of("az")
    later = replace(visits, page=np.int32([0, 2_000_000]))
    assert letters(model.recommend(batch_of(later, 3).filtered())) == ["bcd"]


@pytest.mark.parametrize("penalty", [1e-6, 0.01, 1e6])
@pytest.mark.parametrize("histories", [["a"], ["abcdef"], ["abc", "abc"], ["ab", "cdefgb", "hijk"]])
def test_als_stays_finite_with_more_factors_than_data(histories, penalty):
    visits = visits_of(*histories)
    model = fitted("als", visits, factors=64, iterations=15, regularisation=penalty)
    assert np.isfinite(model.table).all() and np.isfinite(model.weights).all()
    assert set("".join(letters(model.recommend(batch_of(visits))))) <= set("".join(histories))
