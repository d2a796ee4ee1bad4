"""Simulated edits, written straight into MediaWiki 1.39's tables.

Strings are bound as text although the columns say BLOB: MediaWiki compares them with text.
"""

import random
from datetime import timedelta
from itertools import accumulate

EDITS, EDITORS, PAGES, DAYS = 60_000, 700, 6_000, 400
ODD_NAMES = ["Zoë Ünïcode", "A&B + C", 'O\'Brien "Q"', "12345", "NaN", "None", "山田太郎", "Talbot"]
BOT_GROUP = ["Cleanup1Bot", "Flagged helper"]
BOTS = [*BOT_GROUP, "Unflagged bot"]
TAGS = {
    "mw-reverted": 0.05,
    "mw-undo": 0.03,
    "AWB": 0.04,
    "visualeditor": 0.1,
    "OAuth CID: 1": 0.01,
}
SUMMARIES = ["", "typo", "/* History */ expand", 'a\tb \\ "c" é 😀'] * 6 + ["using [[WP:AWB|AWB]]"]


def stamp(moment):
    return moment.strftime("%Y%m%d%H%M%S")


def insert(db, table, **row):
    sql = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return db.execute(sql, list(row.values())).lastrowid


def _find(db, table, column, value):
    found = db.execute(f"SELECT rowid FROM {table} WHERE {column} = ?", [value]).fetchone()
    return found and found[0]


def add_user(db, name):
    blank = dict.fromkeys(["user_password", "user_newpassword", "user_email"], "")
    return insert(db, "user", user_name=name, user_touched="20200101000000", **blank)


def add_edit(
    db, editor, title, moment, namespace=0, tags=(), summary="", change=1, text=None, **flags
):
    """Return the revision. A new editor or page is created. Flags: `minor`, `hidden`, `bot`."""
    time, title = stamp(moment), title.replace(" ", "_")
    minor, hidden, bot = (int(flags.get(name, 0)) for name in ("minor", "hidden", "bot"))
    actor = _find(db, "actor", "actor_name", editor) or insert(
        db, "actor", actor_name=editor, actor_user=add_user(db, editor)
    )
    sql = "SELECT page_id, page_latest, page_len FROM page WHERE page_namespace=? AND page_title=?"
    page, parent, old_size = db.execute(sql, [namespace, title]).fetchone() or (None, 0, 0)
    size = max(1, old_size + change)
    # fmt: off
    page = page or insert(
        db, "page", page_namespace=namespace, page_title=title, page_random=0.5, page_touched=time,
        page_latest=0, page_len=0, page_content_model="wikitext",
    )
    revision = insert(
        db, "revision", rev_page=page, rev_actor=actor, rev_timestamp=time, rev_minor_edit=minor,
        rev_deleted=hidden, rev_len=size, rev_parent_id=parent, rev_sha1="0",
    )
    comment = insert(db, "comment", comment_hash=0, comment_text=summary)
    insert(db, "revision_comment_temp", revcomment_rev=revision, revcomment_comment_id=comment)
    # By default a revision has the text of the installer's main page.
    address = 1 if text is None else insert(db, "text", old_text=text, old_flags="utf-8")
    content = insert(
        db, "content", content_size=size, content_sha1="0", content_model=1,
        content_address=f"tt:{address}",
    )
    insert(
        db, "slots", slot_revision_id=revision, slot_role_id=1, slot_content_id=content,
        slot_origin=revision,
    )
    recent = insert(
        db, "recentchanges", rc_timestamp=time, rc_actor=actor, rc_namespace=namespace,
        rc_title=title, rc_comment_id=comment, rc_minor=minor, rc_bot=bot, rc_new=int(not parent),
        rc_type=int(not parent), rc_cur_id=page, rc_this_oldid=revision, rc_last_oldid=parent,
        rc_source="mw.edit" if parent else "mw.new", rc_deleted=hidden,
    )
    # fmt: on
    db.execute("UPDATE page SET page_latest=?, page_len=? WHERE page_id=?", [revision, size, page])
    for tag in tags:
        add_tag(db, revision, tag, recent)
    return revision


def add_tag(db, revision, tag, recent=None):
    number = _find(db, "change_tag_def", "ctd_name", tag) or insert(
        db, "change_tag_def", ctd_name=tag, ctd_user_defined=1
    )
    insert(db, "change_tag", ct_rc_id=recent, ct_rev_id=revision, ct_tag_id=number)


def populate(db, end):
    """Bots, IPs, temporary accounts, odd names, tags, hidden fields, and many ties in time."""
    chance = random.Random(1)
    weights = {
        f"Editor {n:03}": min(chance.lognormvariate(2.5, 1.7), 3_000) for n in range(EDITORS)
    }
    weights |= dict.fromkeys(ODD_NAMES, 80) | dict.fromkeys(BOTS, 500)
    weights |= {f"~2026-{10_000 + n}-01": 15 for n in range(20)}
    # Shuffled twice, so that names, user ids and actor ids are all in different orders.
    users = {name: add_user(db, name) for name in chance.sample(list(weights), len(weights))}
    weights |= {f"192.0.2.{n}": 15 for n in range(1, 50)} | {"2001:DB8:0:0:0:0:0:1": 15}
    for name in chance.sample(list(weights), len(weights)):
        insert(db, "actor", actor_user=users.get(name), actor_name=name)
    for name in BOT_GROUP:
        insert(db, "user_groups", ug_user=users[name], ug_group="bot")

    for age, editor, page in sorted(_events(chance, weights), key=lambda event: -event[0]):
        add_edit(
            db,
            editor,
            f"Article {page}" if page % 50 else f'Café & "bar" ({page})',
            end - timedelta(seconds=age),
            namespace=max(0, page % 10 - 7),
            tags=[tag for tag, share in TAGS.items() if chance.random() < share],
            summary=chance.choice(SUMMARIES),
            change=chance.randint(-200, 600),
            minor=chance.random() < 0.2,
            # Bits: 1 the text, 2 the summary, 4 the editor, 8 from administrators too.
            hidden=chance.choice([1, 2, 4, 6, 15]) if chance.random() < 0.005 else 0,
            bot=editor in BOT_GROUP and chance.random() < 0.8,
        )
    db.execute("ANALYZE")


def _events(chance, weights):
    """Age in seconds, editor and page. Editors save in bursts, and return to their pages."""
    names, by_editor = list(weights), list(accumulate(weights.values()))
    by_page = list(accumulate((page + 20) ** -0.8 for page in range(PAGES)))
    events, seen = [], {name: [] for name in names}
    while len(events) < EDITS:
        (editor,), age = (
            chance.choices(names, cum_weights=by_editor),
            chance.randrange(DAYS * 86400),
        )
        if chance.random() < 0.1:
            age -= age % 86400
        for step in range(chance.choice([1, 1, 1, 2, 3, 6])):
            if seen[editor] and chance.random() < 0.4:
                page = seen[editor][-1] if step else chance.choice(seen[editor])
            else:
                (page,) = chance.choices(range(PAGES), cum_weights=by_page)
            seen[editor].append(page)
            events.append((age, editor, page))
            age = max(0, age - chance.choice([0, 0, 40, 300]))
    return events
