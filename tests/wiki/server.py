"""Starting a wiki, changing it, and reading its database."""

import os
import re
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

from tests.support import need
from tests.wiki import population
from tests.wiki.population import stamp
from wikirecs.runtime.clock import to_datetime
from wikirecs.sources.api.settings import CrawlSettings

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
MEDIAWIKI = Path(os.environ.get("WIKIRECS_MEDIAWIKI") or _CACHE / "wikirecs" / "mediawiki")
CONTACT = "tests@example.org"


def settings_for(url, **changes):
    defaults = {"wiki": url, "contact": CONTACT, "requests_per_minute": 600_000}
    return CrawlSettings(**defaults | changes)


class Wiki:
    """A wiki whose simulated edits cover the 400 days up to the last midnight, `end`."""

    def __init__(self, folder, end):
        self.folder, self.end, self.url = folder, end, None
        self._environment = {**os.environ, "MW_CONFIG_FILE": str(folder / "LocalSettings.php")}

    def settings(self, **changes):
        return settings_for(self.url, **changes)

    @contextmanager
    def database(self):
        with closing(sqlite3.connect(self.folder / "wiki.sqlite", timeout=30)) as db, db:
            yield db

    def add_edit(self, editor, title, moment, **details):
        with self.database() as db:
            return population.add_edit(db, editor, title, moment, **details)

    def add_tag(self, revision, tag):
        with self.database() as db:
            population.add_tag(db, revision, tag)

    def rename_editor(self, old, new):
        with self.database() as db:
            db.execute("UPDATE user SET user_name = ? WHERE user_name = ?", [new, old])
            db.execute("UPDATE actor SET actor_name = ? WHERE actor_name = ?", [new, old])

    def move_page(self, old, new):
        """MediaWiki's own move, which is logged at the real time."""
        said = self._run("moveBatch.php", "--noredirects", stdin=f"{old}|{new}\n")
        assert "FAILED" not in said, said

    def remove_from_bot_group(self, name, moment):
        """With the entry that MediaWiki writes in its rights log."""
        groups = 'a:2:{s:12:"4::oldgroups";a:1:{i:0;s:3:"bot";}s:12:"5::newgroups";a:0:{}}'
        with self.database() as db:
            user = "SELECT user_id FROM user WHERE user_name = ?"
            db.execute(f"DELETE FROM user_groups WHERE ug_user = ({user})", [name])
            population.insert(
                db, "logging", log_type="rights", log_action="rights", log_timestamp=stamp(moment),
                log_actor=1, log_namespace=2, log_title=name.replace(" ", "_"), log_params=groups,
                log_comment_id=1,
            )  # fmt: skip

    def show_until(self, moment):
        """Be the wiki of that moment: no later edits, and 30 days of recent changes."""
        shown = {
            "revision": f"rev_timestamp < '{stamp(moment)}'",
            "recentchanges": f"rc_timestamp < '{stamp(moment)}' "
            f"AND rc_timestamp >= '{stamp(moment - timedelta(30))}'",
        }
        with self.database() as db:
            for table, condition in shown.items():
                db.executescript(f"""
                    CREATE TABLE IF NOT EXISTS other_{table} AS SELECT * FROM {table} LIMIT 0;
                    INSERT INTO other_{table} SELECT * FROM {table} WHERE NOT ({condition});
                    DELETE FROM {table} WHERE NOT ({condition});
                    INSERT INTO {table} SELECT * FROM other_{table} WHERE {condition};
                    DELETE FROM other_{table} WHERE {condition};
                """)
            db.execute("""
                UPDATE page SET page_latest =
                    coalesce((SELECT max(rev_id) FROM revision WHERE rev_page = page_id), 0)
            """)

    def dump_xml(self, path, stub=True):
        """Have MediaWiki export every revision."""
        options = ["--stub"] if stub else []
        self._run("dumpBackup.php", "--full", "--quiet", f"--output=file:{path}", *options)
        return path

    def edits(self, start, end):
        """Registered editors' article edits between two times of `clock`, by revision."""
        sql = """
            SELECT actor_user, actor_name, page_id, page_title, r.rev_timestamp, r.rev_id,
                r.rev_len - coalesce(parent.rev_len, 0), r.rev_minor_edit, r.rev_deleted,
                comment_text,
                (SELECT group_concat(ctd_name, '|') FROM change_tag
                 JOIN change_tag_def ON ctd_id = ct_tag_id WHERE ct_rev_id = r.rev_id)
            FROM revision r JOIN actor ON actor_id = r.rev_actor JOIN page ON page_id = r.rev_page
            JOIN revision_comment_temp ON revcomment_rev = r.rev_id
            JOIN comment ON comment_id = revcomment_comment_id
            LEFT JOIN revision parent ON parent.rev_id = r.rev_parent_id
            WHERE page_namespace = 0 AND actor_user AND NOT r.rev_deleted & 4
                AND r.rev_timestamp >= ? AND r.rev_timestamp < ?
            ORDER BY r.rev_id
        """
        with self.database() as db:
            rows = db.execute(sql, [stamp(to_datetime(start)), stamp(to_datetime(end))]).fetchall()
        return [
            {
                "editor_id": str(user),
                "editor": name,
                "page_id": str(page),
                "page": title.replace("_", " "),
                "timestamp": datetime.fromisoformat(f"{time[:8]}T{time[8:]}Z"),
                "revision": revision,
                "namespace": 0,
                "size_change": change,
                "minor": bool(minor),
                "tags": sorted(tags.split("|")) if tags else [],
                "summary": None if hidden & 2 else text,
            }
            for user, name, page, title, time, revision, change, minor, hidden, text, tags in rows
        ]

    @contextmanager
    def serving(self, port=0):
        log, address = self.folder / "server.log", f"127.0.0.1:{port}"
        command = ["php", "-d", "opcache.enable_cli=1", "-S", address, "-t", MEDIAWIKI]
        with log.open("w") as file:
            server = subprocess.Popen(command, env=self._environment, stdout=file, stderr=file)
        try:
            while not (started := re.search(r"\((http://\S+)\) started", log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.02)
            self.url = f"{started[1]}/api.php"
            # The first request compiles MediaWiki, and is slow.
            with requests.Session() as session:
                session.trust_env = False
                reply = session.get(f"{self.url}?action=query&meta=siteinfo&format=json")
            assert "query" in reply.json(), reply.text
            yield self
        finally:
            server.terminate()
            server.wait()

    def _run(self, script, *arguments, stdin=""):
        command = ["php", MEDIAWIKI / "maintenance" / script, *arguments]
        done = subprocess.run(
            command, env=self._environment, input=stdin, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def empty_wiki(folder, end):
    """Install a wiki with no pages in an existing folder."""
    there = shutil.which("php") and (MEDIAWIKI / "api.php").exists()
    need(there, "PHP and MediaWiki, which tests/wiki/install.sh installs")
    wiki = Wiki(folder, end)
    places = [f"--dbpath={folder}", f"--confpath={folder}", "--server=http://127.0.0.1"]
    account = ["--pass=loopback-only-password", "TestWiki", "Admin"]
    wiki._run("install.php", "--dbtype=sqlite", "--dbname=wiki", *places, *account)
    shutil.copy(Path(__file__).with_name("LocalSettings.php"), folder)
    with wiki.database() as db:
        for table in ("page", "revision", "revision_comment_temp", "slots", "recentchanges"):
            db.execute(f"DELETE FROM {table}")
    return wiki


@cache
def _template():
    """Built once per process. The folder lasts for as long as it is cached here."""
    home = TemporaryDirectory(prefix="wiki")
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    wiki = empty_wiki(Path(home.name), midnight)
    with wiki.database() as db:
        population.populate(db, wiki.end - timedelta(seconds=1))
    wiki.show_until(wiki.end)
    with wiki.serving():  # Fills the cache of messages.
        return wiki, home


@contextmanager
def private_wiki(folder):
    """Serve a copy of the wiki from a new folder, on a free port."""
    template, _ = _template()
    shutil.copytree(template.folder, folder)
    with Wiki(folder, template.end).serving() as wiki:
        yield wiki
    shutil.rmtree(folder)
