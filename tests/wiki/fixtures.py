"""Import the fixtures that a test module uses, and mark its tests `system`."""

import pytest

from tests.wiki.proxy import proxy_to
from tests.wiki.server import private_wiki


@pytest.fixture
def wiki(tmp_path_factory):
    """A wiki of the test's own, free to change."""
    with private_wiki(tmp_path_factory.mktemp("wiki") / "wiki") as served:
        yield served


@pytest.fixture(scope="module")
def shared_wiki(tmp_path_factory):
    """One wiki for all the tests of a module that only read."""
    with private_wiki(tmp_path_factory.mktemp("wiki") / "wiki") as served:
        yield served


@pytest.fixture
def proxy(shared_wiki):
    with proxy_to(shared_wiki.url) as served:
        yield served
