"""Small MediaWiki exports, written by hand or at random."""

import random
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import NamedTuple
from xml.sax.saxutils import escape

START = datetime(2020, 1, 1, tzinfo=UTC)


class Rev(NamedTuple):
    hour: int
    editor: str
    title: str
    text: str
    summary: str = ""

    @property
    def time(self):
        return START + timedelta(hours=self.hour)


def export(path, revisions, host="wiki.example", case="first-letter", first_id=1):
    """Write an export of these revisions. Pages are numbered as they first appear."""
    pages = {t: n for n, t in enumerate(dict.fromkeys(r.title for r in revisions), first_id)}
    editors = {e: n for n, e in enumerate(dict.fromkeys(r.editor for r in revisions), 1)}
    lines = [
        f"<mediawiki><siteinfo><base>https://{host}/wiki/Home</base><case>{case}</case>"
        '<namespaces><namespace key="0"/><namespace key="2">Gebruiker</namespace>'
        '<namespace key="14">Categorie</namespace></namespaces></siteinfo>'
    ]
    numbered = sorted(enumerate(revisions, 1), key=lambda pair: pages[pair[1].title])
    for title, own in groupby(numbered, lambda pair: pair[1].title):
        lines.append(f"<page><title>{escape(title)}</title><ns>0</ns><id>{pages[title]}</id>")
        for number, r in own:
            who = f"<username>{r.editor}</username><id>{editors[r.editor]}</id>"
            lines.append(
                f"<revision><id>{number}</id><timestamp>{r.time:%Y-%m-%dT%H:%M:%SZ}</timestamp>"
                f"<contributor>{f'<ip>{r.editor}</ip>' if '.' in r.editor else who}</contributor>"
                f'<comment>{escape(r.summary)}</comment><text bytes="{len(r.text.encode())}">'
                f"{escape(r.text)}</text><sha1>{r.text.encode().hex()}x</sha1></revision>"
            )
        lines.append("</page>")
    path.write_text("\n".join([*lines, "</mediawiki>"]), encoding="utf-8")
    return path


def random_history(seed, size=400, pages=40):
    """Revisions in time order, by people, a bot and an IP, who often follow their own links."""
    chance, revisions, following = random.Random(seed), [], {}
    titles, texts = [f"Page {n}" for n in range(pages)], {}
    for hour in sorted(chance.choices(range(size), k=size)):
        editor = chance.choice([*"ABCDEFGH", "CleanBot", "192.0.2.1"])
        title = following.pop(editor, None) or chance.choice(titles[: 5 + hour * pages // size])
        kept = [part for part in texts.get(title, ()) if chance.random() < 0.8 and "#" not in part]
        target, kind = chance.choice([*titles, "Never written"]), chance.random()
        texts[title] = [*kept, f"[[{target}]]", f"word{chance.randrange(12)}"]
        if kind < 0.1:
            texts[title] = [f"#REDIRECT [[{target}]]"]
        elif kind < 0.4:
            texts[title].append(f"[[Categorie:Kind {chance.randrange(4)}]]")
        if target in titles and chance.random() < 0.5:
            following[editor] = target
        revisions.append(Rev(hour, editor, title, " ".join(texts[title])))
    return revisions
