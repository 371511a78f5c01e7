"""The manual's links and reference tables agree with the repository."""

import re

import pytest

from rppg.config.commands import get_command_keys
from tests.support.commands import ROOT, STORED_DIRECTORY, CommandOutput

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def list_anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def get_table_keys(text):
    """Return the code spans in the first column of the Markdown tables in `text`."""
    return set(re.findall(r"`(.*?)`", " ".join(re.findall(r"^\| (.*?) \|", text, re.MULTILINE))))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    links = re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        path = page.parent / name if name else page
        assert path.exists(), name
        assert not anchor or anchor in list_anchors(path), f"{name}#{anchor}"


def test_config_reference_lists_exactly_the_keys_of_the_schema():
    # `test_dataset.*` repeats `dataset.*`, and a group's `name` is set by selecting an option.
    expected = {
        key
        for key in get_command_keys() - {"trainer", "tracking"}
        if not key.startswith("test_dataset.") and not key.endswith(".name")
    }
    assert get_table_keys((ROOT / "docs" / "config.md").read_text(encoding="utf-8")) == expected


def test_metrics_reference_lists_every_stored_key():
    page = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    documented_keys = get_table_keys(page.partition("### metrics.json")[2].partition("\n## ")[0])
    paths = list(STORED_DIRECTORY.rglob("metrics.json"))
    stored_keys = {key for path in paths for key in CommandOutput(path.parent).metrics}
    assert "mae_bpm" in stored_keys
    assert {re.sub(r"^se_.*", "se_…", key) for key in stored_keys} <= documented_keys
