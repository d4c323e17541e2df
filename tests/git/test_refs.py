import pytest

from mpd.git import refs
from tests.delivery.scenery import needs_current_git, use_current_git
from tests.world import Clone

REF = "refs/mpd/policy/one"


@pytest.mark.parametrize("store", ["files", pytest.param("reftable", marks=needs_current_git)])
def test_the_ref_files_say_what_git_says(tmp_path, monkeypatch, store):
    if store == "reftable":
        use_current_git(monkeypatch)
    clone = Clone.create(tmp_path / "project", *["--ref-format=reftable"] * (store == "reftable"))
    wanted, other = clone.head, clone.commit({"a": "a"})
    clone.git("branch", "alias", wanted)
    clone.git("worktree", "add", "-q", "../linked")
    steps = [
        (["update-ref", f"{REF}-more", wanted], False),
        (["update-ref", REF, wanted], True),
        (["pack-refs", "--all"], True),
        (["update-ref", REF, other], False),
        (["update-ref", REF, wanted], True),
        (["symbolic-ref", REF, "refs/heads/alias"], False),
        (["update-ref", "--no-deref", "-d", REF], False),
        (["-c", "core.preferSymlinkRefs=true", "symbolic-ref", REF, "refs/heads/alias"], False),
        (["update-ref", "--no-deref", "-d", REF], False),
        (["pack-refs", "--all"], False),
        (["update-ref", f"{REF}/below", wanted], False),
    ]
    for step, held in steps:
        clone.git(*step)
        for place in (clone, Clone(tmp_path / "linked")):
            assert refs.holds(place.repo, REF, wanted) == held, step
