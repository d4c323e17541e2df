"""What an activation binds, and what happens when any of it moves."""

import itertools
import json
import os
import shutil
import signal
import sys

import pytest

from mpd.core import data
from mpd.core.errors import Refusal
from mpd.project import allowing, policy, scanning
from mpd.sandbox import host
from mpd.scan import engine
from mpd.trust import activation, active, launchers, proposal
from tests.delivery.scenery import another_clone, codes
from tests.world import LOCAL_REMOTES, MPD, check, table, token

EMPTY_COMMIT = ("commit", "--allow-empty", "-m", "Nothing")
NEW_BRANCH = ("push", "origin", "HEAD:refs/heads/new")


def test_without_a_terminal_only_both_right_digests_activate(clone):
    clone.write({"mpd.toml": "schema = 1\n"})
    shown = clone.passes("policy", "show")
    first = ["--confirm-policy-digest", shown["policy_digest"]]
    second = ["--confirm-executable-digest", shown["executable_digest"]]
    for partial in (["--yes"], [*first, "--yes"], [*first, *second]):
        assert clone.mpd("policy", "activate", *partial).codes == ["consent.needed"]
    clone.write({"mpd.toml": "schema = 1\n# edited since\n"})
    assert clone.mpd("policy", "activate", *first, *second, "--yes").codes == ["policy.digest-mismatch"]
    assert not (clone.root / ".git/hooks/pre-push").exists()

    clone.write({"mpd.toml": b"\xef\xbb\xbfschema = 1\r\n"})
    clone.passes("policy", "activate", "--commit", shown["commit"], *first, *second, "--yes")
    clone.git("gc", "-q", "--prune=now")
    assert clone.git("show", f"refs/mpd/policy/{shown['commit']}:mpd.toml") == "schema = 1"
    assert clone.events("activation")[0].body["executable_digest"] == shown["executable_digest"]


def test_the_active_policy_governs_every_branch(clone):
    clone.git("branch", "none")
    clone.activate("# an earlier, longer policy " + "." * 1000 + "\n").git("branch", "older")
    clone.activate(check("test", "test ! -e bug", on=["commit", "push"]))
    lax = "schema = 1\n" + LOCAL_REMOTES
    clone.stage({"mpd.toml": lax, "bug": "x"})
    assert codes(clone.refuses("commit", "-m", "No more checks")) == ["check.failed"]
    clone.git("rm", "-qf", "bug")
    assert "NOTE  policy.edited" in clone.accepts("commit", "-m", "No more checks")
    unknown = clone.head
    for branch in ("none", "older"):
        clone.git("switch", "-q", branch)
        assert "NOTE" not in clone.accepts(*EMPTY_COMMIT)
        assert "VALIDATED" in clone.accepts("push", "origin", branch)
    refusal = clone.refuses("push", "origin", "main")
    assert codes(refusal) == ["policy.drift"] and f"mpd policy activate --commit {unknown[:12]}" in refusal
    status, shown = clone.on_terminal(*MPD, "policy", "activate", "--commit", unknown, dialogue=[("[y/N]", "y\n")])
    assert status == 0 and "-[checks.test]" in shown
    assert "NO CHECKS" in clone.accepts("push", "origin", "main")


def test_a_missing_moved_or_symbolic_trust_ref_blocks(clone):
    commit = clone.activate().active.record.commit
    ref = f"refs/mpd/policy/{commit}"
    clone.git("branch", "alias", commit)
    for change in (["update-ref", ref, "HEAD"], ["update-ref", "-d", ref], ["symbolic-ref", ref, "refs/heads/alias"]):
        clone.git(*change)
        assert codes(clone.refuses(*EMPTY_COMMIT)) == codes(clone.refuses("push")) == ["policy.trust-ref"]
    clone.activate().accepts("push")
    (clone.state / "active").write_bytes(b"damaged")
    assert codes(clone.refuses(*EMPTY_COMMIT)) == ["coordinator.drift"]
    shutil.rmtree(clone.state)
    assert codes(clone.refuses(*EMPTY_COMMIT)) == ["policy.inactive"]


def installed_copy(tmp_path, monkeypatch):
    copy = tmp_path / "installed"
    for folder in ("mpd", *data.FOLDERS):
        shutil.copytree(data.PACKAGE if folder == "mpd" else data.path(folder), copy / folder)
    monkeypatch.setattr(data, "PACKAGE", str(copy / "mpd"))
    return copy


def test_a_scan_follows_the_installed_rules_while_the_hooks_wait_for_an_activation(clone, tmp_path, monkeypatch):
    copy = installed_copy(tmp_path, monkeypatch)
    clone.activate().stage({"a.txt": "house_" + "q7Zr2LmX9vB4kT1w"})
    assert scanning.in_index(clone.repo).verdict == "PASS"
    rule = '[house]\ndescription = "House token"\nprefix = "house_"\nbody = "[A-Za-z0-9]{16}"\n'
    (copy / "security/rules/2-house.toml").write_text(rule)
    assert [finding.rule for finding in scanning.in_index(clone.repo).findings] == ["house"]


@pytest.mark.parametrize("kept", [0, 3, 1000, -1])
def test_an_activation_that_was_cut_short_blocks(clone, kept):
    record = clone.activate().state / "active"
    record.write_bytes(record.read_bytes()[:kept])
    assert codes(clone.refuses(*EMPTY_COMMIT)) == ["coordinator.drift"]


def test_a_changed_coordinator_blocks_and_is_named(clone, tmp_path, monkeypatch):
    copy = installed_copy(tmp_path, monkeypatch)
    clone.activate().accepts(*EMPTY_COMMIT)
    for name in ("mpd/delivery/rules.py", "security/rules/1-keys.toml", "mpd/added.py"):
        with (copy / name).open("a") as file:
            file.write("# changed\n")
        refusal = clone.refuses(*EMPTY_COMMIT)
        assert codes(refusal) == ["coordinator.drift"] and name in refusal
    assert len(policy.show(clone.repo).coordinator_changes) == 3
    clone.activate().accepts("push")


def test_another_host_blocks_checks_and_no_amendment_accepts_it(clone):
    clone.activate(check("test", "true"))
    record = clone.active.record.replace(host="another-host", path=["/the/owners"])
    (clone.state / "active").write_bytes(active.serialized(record))
    clone.stage({"a": token()})
    fingerprint = clone.refuses("commit", "-m", "A token").partition("mpd allow ")[2][:16]
    assert allowing.finding(clone.repo, fingerprint, "a fixture", True, None).verdict == "PASS"
    clone.accepts("commit", "-am", "A fixture")
    assert codes(clone.refuses("push")) == ["host.drift"] and clone.active.record.path == ["/the/owners"]
    assert not policy.show(clone.repo).active


@pytest.fixture
def tool(clone, tmp_path, monkeypatch):
    """Installs a version of a program that one of two checks uses."""

    def install(version):
        clone.write({"../tools/linter": f"#!/bin/sh\necho linter {version}\n"})

    monkeypatch.setenv("PATH", f"{tmp_path}/tools:{os.environ['PATH']}")
    install("1.0")
    clone.commit({"mpd.toml": "schema = 1\n" + table("checks.lint", argv=["linter"]) + check("other", "true")})
    clone.reactivate()
    return install


def test_a_changed_tool_blocks_its_own_check_and_each_build_is_accepted_once(clone, tool):
    pins = clone.active.record.tools["lint"][0]["pins"]
    assert {os.path.basename(path) for path in pins} == {"linter", "sh"} and all(map(os.path.isabs, pins))
    tool("2.0")
    answer = clone.mpd("check")
    assert answer.verdicts == {"lint": "BLOCKED", "other": "PASS"} and answer.codes == ["tool.drift"]
    assert "tools/linter" in answer["problems"][0]["message"]
    clone.accepts(*EMPTY_COMMIT)
    dialogue = [("linter 1.0  ->  linter 2.0", ""), ("[y/N]", "y\n")]
    assert clone.on_terminal(*MPD, "policy", "activate", dialogue=dialogue)[0] == 0
    tool("1.0")
    assert clone.passes("check") and policy.show(clone.repo).active


def test_the_team_lock_pins_builds_for_each_platform(clone, tool):
    elsewhere = {"elsewhere": {"linter": ["0" * 64]}}
    clone.write({"security/tool-lock.json": json.dumps({"schema": 1, "platforms": elsewhere})})
    clone.passes("policy", "lock")
    lock = clone.read("security/tool-lock.json")
    assert set(json.loads(lock)["platforms"]) == {"elsewhere", host.name()} and str(clone.root.parent) not in lock
    pinned = clone.commit({"security/tool-lock.json": lock})
    clone.git("push", "-q", "--no-verify")
    teammate = another_clone(clone, "teammate")
    proposal.of_revision(teammate.repo, None).refuse_missing()

    tool("2.0")
    assert teammate.mpd("policy", "activate").codes == ["tool.unpinned"]
    clone.passes("policy", "lock")
    assert clone.mpd("policy", "activate", "--commit", pinned).codes == ["tool.unpinned"]
    clone.reactivate()
    tool("1.0")
    assert clone.mpd("check").codes == ["tool.drift"]
    clone.write({"security/tool-lock.json": "<<<<<<< ours\n"})
    assert clone.mpd("policy", "activate").codes == ["tool.lock-invalid"]


EFFECTS = ("replace", "rename", "link", "symlink", "unlink", "posix_spawnp")


def activate_until(repo, proposed, step, stop):
    """In a child that sends itself a signal just before its nth effect. Returns whether it got that far."""
    if (pid := os.fork()) == 0:
        try:
            counter = itertools.count()

            def counted(effect):
                def call(*arguments, **options):
                    if next(counter) == step:
                        signal.raise_signal(stop)
                    return effect(*arguments, **options)

                return call

            for name in EFFECTS:
                setattr(os, name, counted(getattr(os, name)))
            activation.activate(repo, proposed, "", None)
        finally:
            os._exit(sys.exc_info()[0] is not None)
    return os.waitpid(pid, 0)[1] != 0


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("start", ["inactive", "active", "husky"])
def test_a_kill_at_any_step_leaves_the_old_or_the_new_and_loses_nothing(clone, monkeypatch, start):
    own = '#!/bin/sh\necho "my own hook" >&2\n'
    clone.write({".git/hooks/pre-commit": own, **({".husky/README": ""} if start == "husky" else {})})
    config, repo, loaded = clone.read(".git/config"), clone.repo, engine.load([])
    monkeypatch.setattr(engine, "load", lambda _: loaded)
    monkeypatch.setattr(activation.compileall, "compile_dir", lambda *_, **__: None)
    old, new = (proposal.of_content(repo, f"schema = 1\n# {age}\n".encode()) for age in ("old", "new"))
    activation.activate(repo, old, "", None)
    clone.stage({"a.env": token()})
    for step in itertools.count(0, 3 if start == "husky" else 1):  # most of husky's steps are forwarders
        if start == "active":
            activation.activate(repo, old, "", None)
        else:
            activation.deactivate(repo)
            assert (clone.read(".git/hooks/pre-commit"), clone.read(".git/config")) == (own, config)
        if not activate_until(repo, new, step, signal.SIGKILL):
            break
        said = clone.run("git", "hook", "run", "pre-commit").stderr
        assert said.count("my own hook") == 1
        if active.stored(repo):
            assert codes(said) == ["secret.found"] and not clone.active.warnings()
        else:
            assert start != "active" and codes(said) in ([], ["policy.inactive"])
    assert step > 10 and clone.active.record.policy_digest == new.policy_digest
    assert clone.git("for-each-ref", "--format=%(objectname)", "refs/mpd") == new.commit


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_ctrl_c_waits_until_the_activation_is_whole(clone):
    proposed = proposal.of_content(clone.repo, b"schema = 1\n")
    activation.activate(clone.repo, proposed, "", None)
    activation.deactivate(clone.repo)
    with pytest.raises(Refusal, match="inactive"):
        active.Active(clone.repo)
    assert activate_until(clone.repo, proposed, 6, signal.SIGINT)
    record = clone.active.record
    assert set(launchers.states(clone.repo, record.hooks_folder, record.launchers).values()) == {"ACTIVE"}


@pytest.mark.skipif(sys.platform == "darwin", reason="Seatbelt has no program to pin")
def test_a_changed_sandbox_program_blocks_checks(clone, tmp_path, monkeypatch):
    wrapper = f'#!/bin/sh\nexec {shutil.which(host.program_name())} "$@"\n'
    clone.write({tmp_path / "bin" / host.program_name(): wrapper})
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    clone.activate(check("test", "true"))
    clone.write({tmp_path / "bin" / host.program_name(): f"{wrapper}# Another build.\n"})
    assert clone.mpd("check").codes == ["tool.drift"]


def test_activating_and_deactivating_touch_no_ref_but_mpds_own(clone):
    for ref in ("refs/tags/v1", "refs/stash", "refs/notes/mpd", "refs/mpd-like/a"):
        clone.git("update-ref", ref, "HEAD")
    before = clone.git("for-each-ref")
    clone.activate(commit=False)
    activation.deactivate(clone.repo)
    assert clone.git("for-each-ref") == before
