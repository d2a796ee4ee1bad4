"""The catalogue as of each moment, against a replay of the revisions in plain Python."""

import re
from collections import Counter

import numpy as np
import pytest

from tests.exports import Rev, export, random_history
from wikirecs import AsOfView
from wikirecs.api import evaluate, prepare
from wikirecs.runtime.clock import HOUR, to_time
from wikirecs.runtime.ragged import Ragged

EVERYONE = {"clean": {"min_visits": 1}, "split": {"without_history": True}}


class Asked:
    """One query's view of every page, by title."""

    def __init__(self, visits, hour):
        self.titles = visits.catalogue.pages["name"].to_pylist()
        self.editors = [*visits.catalogue.editors["name"].to_pylist(), None]
        self.view = AsOfView.of(visits, np.array([to_time(Rev(hour, "", "", "").time)])).catalogue
        self.pages = Ragged.of([range(len(self.titles))])

    def pairs(self, found, sources, *_):
        pairs = zip(sources, found.values, strict=True)
        return sorted((self.titles[page], self.titles[other]) for page, other in pairs)

    @property
    def links(self):
        return self.pairs(*self.view.links_from(self.pages))


def replay(revisions, hour):
    """Each page's latest text, and who added each link that stands."""
    texts, authors, ever = {}, {}, set()
    for r in revisions:
        if r.hour < hour:
            texts[r.title] = r.text
            links = [] if "#" in r.text else re.findall(r"\[\[([^:\]]+)]]", r.text)
            before = authors.get(r.title, {})
            authors[r.title] = {
                link: before.get(link, "" if (r.title, link) in ever else r.editor)
                for link in links
            }
            ever |= {(r.title, link) for link in links}
    return texts, authors


@pytest.mark.parametrize("seed", range(3))
def test_every_lookup_equals_a_replay(tmp_path, seed):
    revisions = random_history(seed)
    visits = prepare(export(tmp_path / "x.xml", revisions), **EVERYONE)[0].snapshot.visits
    for hour in [0, 1, *range(7, 420, 31)]:
        asked, (texts, authors) = Asked(visits, hour), replay(revisions, hour)
        view, pages, titles = asked.view, asked.pages, asked.titles
        redirects = {t: text[12:-2] for t, text in texts.items() if "#" in text}
        assert [titles[p] for p in view.resolve(pages)] == [redirects.get(t, t) for t in titles]
        links = [(t, link, who) for t, own in authors.items() for link, who in own.items()]
        assert asked.links == sorted((t, redirects.get(link, link)) for t, link, _ in links)
        assert Counter(asked.editors[e] for e in view.links_from(pages).editors) == Counter(
            who if len(who) == 1 else None for *_, who in links
        )
        inward = [(link, t) for t, link, _ in links]
        inward += [(redirects[link], t) for link, t in inward if link in redirects]
        assert asked.pairs(*view.links_to(pages, 1000)) == sorted(inward)
        counts = Counter(link for link, _ in inward)
        assert view.count_links_to(pages).tolist() == [counts[title] for title in titles]

        kinds = sorted({(t, kind) for t in texts for kind in re.findall(r":(Kind .)", texts[t])})
        found, sources = view.categories.of(pages)
        names = view.category_names(found.values)
        assert sorted(zip([titles[page] for page in sources], names, strict=True)) == kinds
        sizes = Counter(kind for _, kind in kinds)
        assert view.categories.count(found).tolist() == [sizes[name] for name in names]
        members, which = view.categories.pages_with(found, 1000)
        assert {(titles[p], names[k]) for p, k in zip(members.values, which, strict=True)} == {
            *kinds
        }

        state = view.state(pages)
        assert state.size.tolist() == [len(texts.get(title, "")) for title in titles]
        edits = Counter(r.title for r in revisions if r.hour < hour)
        assert state.revisions.tolist() == [edits[title] for title in titles]
        plain = {t: re.sub(r" ?\[\[Cat.*?]]|[][]", "", text).strip() for t, text in texts.items()}
        openings = ["" if t in redirects else plain.get(t, "") for t in titles]
        assert view.openings(pages) == openings
        assert view.words.of(pages).found.lengths[0] == sum(len(o.split()) for o in openings)
        assert view.text_statistics()[0] == sum(map(bool, openings))
        assert Counter(titles[p] for p in view.latest_changes(1000).values) == edits


def test_the_order_of_revisions_and_an_overlap_of_files_change_nothing(cli, tmp_path):
    revisions = list({(r.title, r.hour): r for r in random_history(4)}.values())
    log = export(tmp_path / "x.xml", revisions)
    lines = log.read_text().splitlines()
    for name, unwanted in (("old", r"2020-01-1[2-9]"), ("new", r"2020-01-0[1-5]")):
        (tmp_path / f"{name}.xml").write_text(
            "\n".join(x for x in lines if not re.search(unwanted, x))
        )
    options = "--models", "links,categories,text"
    whole = cli("run", "--edits", log, *options)["scores"]
    assert cli("run", "--edits", "old.xml", "new.xml", *options)["scores"] == whole


def test_before_a_move_the_old_title_names_the_page_and_the_new_one_does_not(tmp_path):
    revisions = [
        Rev(0, "A", "Home", "[[Bombay]]"),
        Rev(0, "A", "List", "[[Mumbai]]"),
        Rev(1, "A", "Mumbai", "A city."),
        Rev(5, "A", "Mumbai", "A city.", "moved [[Bombay]] to [[Mumbai]]"),
        Rev(5, "A", "Bombay", "#REDIRECT [[Mumbai]]"),
        Rev(6, "A", "List", "[[Mumbai]] [[Bombay]]"),
        *(Rev(hour, "B", f"Other {hour}", "") for hour in range(10, 20)),
    ]
    visits = prepare(export(tmp_path / "x.xml", revisions), **EVERYONE)[0].snapshot.visits
    assert Asked(visits, 3).links == [("Home", "Mumbai")]
    assert Asked(visits, 7).links == [("Home", "Mumbai"), *[("List", "Mumbai")] * 2]


@pytest.mark.parametrize("protocol", ["time", "last", "leave_k_out"])
def test_a_model_s_fit_sees_nothing_from_the_first_hidden_visit_on(tmp_path, protocol):
    revisions = random_history(0)
    split = prepare(export(tmp_path / "x.xml", revisions), split={"protocol": protocol})[0]
    cut = split.snapshot.visits.time[split.snapshot.part > 0].min()
    earlier = sum(to_time(r.time) < cut for r in revisions)
    views = [AsOfView.of(split.fit, np.array([cut + 999 * HOUR]))]
    views += [] if protocol == "time" else [split.batch(np.arange(1), 0).view]
    for view in views:
        assert view.catalogue.latest_changes(1000).lengths.tolist() == [earlier]


def test_a_page_s_number_does_not_say_whether_it_will_be_visited(tmp_path):
    links = " ".join(f"[[Red {n}]]" for n in range(400))
    revisions = [Rev(n, "A", f"Page {n}", links) for n in range(400)]
    visits = prepare(export(tmp_path / "x.xml", revisions))[0].snapshot.visits
    assert visits.catalogue.n_pages == 800
    assert 360 < visits.page.mean() < 440


def test_lists_are_the_same_when_the_export_ends_with_dev(tmp_path):
    revisions = random_history(1, size=1200, pages=200)
    revisions += [Rev(2000, "A", f"Late {n}", f"[[Page {n}]] [[Red {n}]]") for n in range(50)]
    cuts = {"dev_start": "2020-02-01", "test_start": "2020-02-08"}
    models = ["links_filtered", "categories", "text", "ranker", "ranker_filtered"]

    def lists(kept):
        found = evaluate(export(tmp_path / "x.xml", kept), models, split=cuts).table("lists")
        return found[["model", "rank", "page"]].values.tolist()

    assert lists(revisions) == lists([r for r in revisions if r.hour < 38 * 24])


def test_an_excerpt_of_a_wiki_says_of_no_page_that_it_is_missing(tmp_path):
    for first_id, is_whole in ((1, True), (50_000, False)):
        (split,) = prepare(export(tmp_path / "x.xml", random_history(0), first_id=first_id))
        assert split.batch(np.arange(1), 0).view.catalogue.has_every_page == is_whole
