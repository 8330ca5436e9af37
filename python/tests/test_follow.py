"""`Store.follow`"""

import osmtide
import pytest


def run(store, name="index", **options):
    seen = []
    for step in store.follow(name, **options):
        seen.append("rebuild" if step.rebuild else [change.ref for change in step.changes if change.tags_changed])
        step.done()
    return seen


def test_a_step_comes_again_until_it_is_done_and_the_store_keeps_its_feed(town, command):
    assert next(town.follow("index")).rebuild
    assert run(town) == ["rebuild"]
    town.update("examples/stream", retain="0s")
    for step in town.follow("index"):
        assert (step.old.sequence, step.new.sequence) == (100, 103)
        break
    assert "index at rev:0, 3 revisions behind" in command("status", "town.tide")
    assert run(osmtide.Store("town.tide")) == [["n21", "n23", "w5", "w12"]]
    assert run(town) == []
    town.forget("index")
    assert "index" not in command("status", "town.tide") and run(town) == ["rebuild"]


def test_another_store_or_the_caller_asks_for_a_rebuild(store):
    run(store)
    assert "asked for" in next(store.follow("index", rebuild=True)).reason
    assert run(store) == ["rebuild"]
    osmtide.import_file("examples/town.osm", "town.tide", overwrite=True)
    assert "another store" in next(store.follow("index")).reason and store.view().revision == 0


def test_mistakes_are_refused(store):
    with pytest.raises(osmtide.UsageError, match=r"step\.done"):
        list(store.follow("index"))
    with pytest.raises(osmtide.UsageError, match="no name"):
        store.follow("../index")
    for step in store.follow("index"):
        with pytest.raises(osmtide.LockedError):
            store.follow("index")
        step.done()
