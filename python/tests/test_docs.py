"""The examples in the docstrings and in the guides."""

import doctest
import inspect
import re

import osmtide
import pytest

OWNERS = [osmtide, *(getattr(osmtide, name) for name in osmtide.__all__)]
METHODS = [method for owner in OWNERS if inspect.isclass(owner) for method in vars(owner).values() if callable(method)]
EXAMPLES = {
    getattr(it, "__qualname__", "osmtide"): it.__doc__ for it in OWNERS + METHODS if ">>>" in (it.__doc__ or "")
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_docstring_runs(name, store):
    examples = doctest.DocTestParser().get_doctest(EXAMPLES[name], {"osmtide": osmtide, "store": store}, name, None, 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted > 0 and outcome.failed == 0


@pytest.mark.parametrize("page", ["python.md", "pyosmium.md"])
def test_the_blocks_of_a_guide_run_in_order(page, checkout, python):
    blocks = re.findall(r"```python\n(.*?)```", (checkout / "docs/reference" / page).read_text(), re.DOTALL)
    assert len(blocks) > 1
    printed = python("\n".join(blocks)).splitlines()
    assert printed == re.findall(r"print\(.*\)  # (.*)", "\n".join(blocks))


def test_the_indexes_of_the_guide_stay_equal_to_new_ones(checkout, python):
    blocks = re.findall(r"```python\n(.*?)```", (checkout / "docs/reference/python.md").read_text(), re.DOTALL)
    definitions = [
        block.split("\n\n\nstore.")[0] for block in blocks if block.startswith(("import h3", "import sqlite3"))
    ]
    check = """
import osmtide
store = osmtide.import_file("examples/town.osm.pbf", "town.tide")
def content(name):
    keep_boxes(store, f"{name}-boxes")
    keep_counts(store, f"{name}-counts")
    boxes = sqlite3.connect(f"{name}-boxes.db").execute("SELECT * FROM boxes ORDER BY id").fetchall()
    return boxes, json.loads(Path(f"{name}-counts.json").read_text())["counts"]
seen = [content("kept")]
for sequence in [101, 102, 103]:
    store.update("examples/stream", until=sequence)
    seen.append(content("kept"))
    assert seen[-1] == content(f"new{sequence}")
assert seen[0][0] != seen[-1][0] and seen[0][1] != seen[-1][1]
"""
    assert len(definitions) == 2
    python("\n".join([*definitions, check]))
