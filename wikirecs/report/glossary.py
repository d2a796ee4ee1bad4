"""What each of a run's models is, in a sentence."""

from inspect import cleandoc

from wikirecs.evaluation.models import Member, ModelSet
from wikirecs.recommenders import RECOMMENDERS
from wikirecs.scoring.terms import in_terms

# For readers who don't know the field. Other models have the start of their docstring.
_PLAIN = {
    "popularity": "The pages that most editors have visited, the same for everyone.",
    "recent": "The editor's own pages, latest first.",
    "frequent": "The editor's own pages, most often visited first.",
    "bm25": "Pages that share editors with those in the history (item-item BM25).",
    "als": "Pages that suit the editor's tastes, as learnt by matrix factorisation.",
    "ranker": "Boosted trees that weigh the history and many other models' signals.",
}


def descriptions(models: ModelSet, wiki: bool) -> dict[str, str]:
    """A description of each contender."""

    def of(member: Member) -> str:
        model = models.models[member.model]
        if isinstance(model.source, str) and model.source in RECOMMENDERS:
            return in_terms(_PLAIN.get(model.source) or summary(model.kind()), wiki)
        return summary(model.kind()) or f"The model {model.kind().__name__}."

    found = {}
    for name, members in models.contenders.items():
        parts = [m.model + "_filtered" * (m.variant == "filtered") for m in members]
        if len(members) > 1:
            found[name] = f"Takes turns between the lists of {' and '.join(parts)}."
        elif members[0].variant == "filtered":
            plain = members[0].model
            start = f"As {plain}." if plain in models.contenders else of(members[0])
            found[name] = f"{start} {in_terms('It leaves out the pages in the history.', wiki)}"
        else:
            found[name] = of(members[0])
    return found


def summary(kind: type) -> str:
    """The first paragraph of a class's own docstring."""
    return " ".join(cleandoc(kind.__doc__ or "").partition("\n\n")[0].split())
