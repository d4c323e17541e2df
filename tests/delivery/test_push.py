"""Every kind of push, through real git."""

import http.server
import os
import subprocess
import threading

import pytest

from tests.delivery.scenery import (
    another_clone,
    approved,
    bare,
    codes,
    fast_import,
    needs_current_git,
    over_ssh,
    stored_bytes,
    traced,
    use_current_git,
)
from tests.world import Clone, check, table, token

SKIP = {"MPD_CHECKS": "skip"}
NO_BUG = check("test", "test ! -e bug")


def last_updates(clone):
    return {update["ref"]: update for update in clone.events("authorization")[-1].body["updates"]}


def test_a_source_is_scanned_however_it_is_spelled(clone):
    clone.activate()
    good = clone.commit({"a": "fine"}, "plain words here")
    bad = clone.commit({"b": token()}, "some text")
    for source in ("HEAD", bad, "HEAD@{0 seconds ago}", ":/some text", "+main"):
        assert codes(clone.refuses("push", "origin", f"{source}:refs/heads/x")) == ["secret.found"]
    names = ["refs/heads/caf\udce9", "refs/heads/a\u2028b", "refs/heads/plain"]
    clone.accepts("push", "origin", *map("{}:{}".format, ("HEAD~1", ":/plain words", good), names))
    assert set(last_updates(clone)) == set(names)
    assert clone.remote.git("rev-parse", *names).split() == [good] * 3


def test_every_row_counts_and_no_row_is_no_error(clone):
    clone.activate()
    clone.git("branch", "a-clean")
    clone.commit({"b": token()})
    clone.git("tag", "v1")
    for option in ("--all", "--tags"):
        assert codes(clone.refuses("push", "origin", option)) == ["secret.found"]
    clone.git("reset", "-q", "--hard", "a-clean")
    clone.accepts("push")
    assert "nothing to push" in clone.accepts("push")
    clone.git("commit", "-q", "--amend", "--no-verify", "-m", "Reworded")
    rejected = clone.refuses("push")
    assert "non-fast-forward" in rejected and not codes(rejected)
    assert len(clone.events("authorization")) == 1


def test_a_local_remote_needs_the_policy_and_a_name_must_be_safe(clone):
    clone.activate("[push]\n")
    for remote in ("origin", f"file://{clone.root}.git", "../project.git"):
        refusal = clone.refuses("push", remote, "main")
        assert codes(refusal) == ["push.local-remote"] and "allow_local_remotes = true" in refusal
    over_ssh(clone)
    assert codes(clone.refuses("push", "origin", "HEAD:refs/heads/-f")) == ["push.unsafe-ref"]
    for arguments in (["--upload-pack=x", "a:b"], ["origin", "a:\x1b[2J"], ["origin"]):
        assert codes(clone.run(".git/hooks/pre-push", *arguments).stderr) == ["push.unsafe-remote"]
    assert codes(clone.run(".git/hooks/pre-push", "origin", "a:b", stdin="junk\n").stderr) == ["push.malformed"]
    clone.accepts("push")


def test_what_the_remote_holds_must_be_known_here(clone):
    clone.activate()
    other = another_clone(clone, "other")
    other.commit({"theirs": "x"})
    other.git("push", "-q")
    refusal = clone.refuses("push", "--force")
    assert codes(refusal) == ["push.unknown-base"] and "fetch first" in refusal
    clone.git("pull", "-q", "--rebase")
    clone.accepts("push")


@pytest.mark.parametrize("store", ["loose", "packed", pytest.param("reftable", marks=needs_current_git)])
def test_a_ref_that_moves_during_the_hook_is_refused(tmp_path, monkeypatch, store):
    if store == "reftable":
        use_current_git(monkeypatch)
    clone = Clone.create(tmp_path / "project", *["--ref-format=reftable"] * (store == "reftable"))
    move = "git commit -q --no-verify --allow-empty -m Meanwhile\n" + "git pack-refs --all\n" * (store == "packed")
    clone.write({".git/hooks/pre-push": f"#!/bin/sh\n{move}"})
    clone.activate()
    for source in ("main", "HEAD"):
        assert codes(clone.refuses("push", "origin", source)) == ["push.ref-moved"]
    assert not clone.events("authorization")


def test_each_tip_needs_receipts_whatever_is_checked_out(clone):
    clone.activate(NO_BUG)
    clone.git("switch", "-qc", "broken")
    clone.commit({"bug": "x"})
    clone.git("tag", "-am", "Release", "v1")
    clone.git("switch", "-q", "main")
    refusal = clone.refuses("push", "origin", "main", "broken")
    assert codes(refusal) == ["check.failed"] and "at refs/heads/broken" in refusal
    assert codes(clone.refuses("push", "origin", "v1")) == ["check.failed"]
    assert "reused receipt" in clone.accepts("push")
    passed = [event.id for event in clone.events("receipt") if event.body["verdict"] == "PASS"]
    assert last_updates(clone)["refs/heads/main"]["receipts"] == passed

    runs = len(clone.events("receipt"))
    clone.git("notes", "add", "-m", "A note")
    clone.accepts("push", "origin", "refs/notes/commits", "broken:refs/wip/broken")
    assert "UNVALIDATED" in clone.accepts("push", "origin", "broken", env=SKIP)
    approved(clone, "delete", "origin", "broken")
    clone.accepts("push", "origin", ":broken")
    assert len(clone.events("receipt")) == runs


def test_skipping_checks_still_scans_and_spares_protected_refs(clone):
    clone.activate(check("test", "false", on=["commit", "push"]))
    clone.stage({"a": "fine"})
    assert codes(clone.refuses("commit", "-m", "Unfinished")) == ["check.failed"]
    assert codes(clone.refuses("commit", "-m", "Unfinished", env={"MPD_CHECKS": "no"})) == ["usage.environment"]
    assert "checks skipped" in clone.accepts("commit", "-m", "Unfinished", env=SKIP)
    assert codes(clone.refuses("push", env=SKIP)) == ["push.skip-protected"]
    clone.stage({"b": token()})
    assert codes(clone.refuses("commit", "-m", "A token", env=SKIP)) == ["secret.found"]
    clone.commit({})
    assert codes(clone.refuses("push", "origin", "HEAD:refs/heads/wip", env=SKIP)) == ["secret.found"]


def test_more_than_eight_tips_to_run_stops_with_the_choices(clone):
    clone.activate(NO_BUG)
    fast_import(clone, [(f"refs/heads/b{n}", [clone.head], {"file": str(n)}) for n in range(9)])
    refusal = clone.refuses("push", "origin", "refs/heads/b*")
    assert codes(refusal) == ["push.too-many-tips"] and "mpd check --rev" in refusal and "MPD_CHECKS=skip" in refusal
    assert not clone.events("receipt")
    clone.passes("check", "--rev", "b0")
    clone.accepts("push", "origin", "refs/heads/b*")
    assert len(clone.events("receipt")) == 9


def test_a_slow_hook_says_that_a_second_push_is_instant(clone, monkeypatch):
    from mpd.delivery import push

    clone.activate()
    monkeypatch.setattr(push, "_SLOW_SECONDS", -1)
    row = f"HEAD {clone.head} refs/heads/x {'0' * 40}\n".encode()
    result = push.judge(clone.repo, ["origin", "a:b"], row, lambda: None, lambda: None)
    assert result.verdict == "PASS" and [note.code for note in result.notes] == ["push.slow"]


def test_an_authorization_never_permits_another_push(clone):
    clone.activate(table("checks.gate", shell="test ! -e ../closed"))
    clone.remote.write({"hooks/pre-receive": "#!/bin/sh\nexit 1\n"})
    assert "COOPERATIVE; authorization" in clone.refuses("push")
    clone.write({"../closed": "", "../project.git/hooks/pre-receive": None})
    assert codes(clone.refuses("push")) == ["check.failed"]


@pytest.mark.parametrize(
    "option", ["--object-format=sha256", pytest.param("--ref-format=reftable", marks=needs_current_git)]
)
def test_other_repository_formats(tmp_path, monkeypatch, option):
    if "reftable" in option:
        use_current_git(monkeypatch)
    clone = Clone.create(tmp_path / "project", option).activate(check("test", "test ! -e bug", on=["commit", "push"]))
    clone.stage({"a": token()})
    assert codes(clone.refuses("commit", "-m", "A token")) == ["secret.found"]
    clone.commit({})
    assert codes(clone.refuses("push")) == ["secret.found"]
    clone.git("reset", "-q", "--hard", "HEAD~")
    clone.stage({"a": "fine"})
    clone.accepts("commit", "-m", "Fine")
    assert "reused receipt" in clone.accepts("push", "origin", "main", "main:refs/heads/new")
    assert clone.fact("push_authorization") == "AUTHORIZED" and clone.passes("publish", "--verify")
    assert codes(clone.refuses("push", "origin", ":new")) == ["push.unapproved"]
    approved(clone, "delete", "origin", "new")
    clone.accepts("push", "origin", ":new")
    clone.commit({"b": "x"})
    clone.git("push", "--no-verify")
    assert clone.fact("push_authorization") == "BYPASSED"


def test_a_thousand_refs_take_a_bounded_number_of_processes(clone):
    push = table("push", allow_local_remotes=True, protected=["refs/heads/*"])
    clone.activate(check("test", "true", inputs=["README.md"]) + push).passes("check")
    for parent in ([clone.head], None):  # new refs, then fast-forwards of protected ones
        tips = clone.git("for-each-ref", "--format=%(objectname)", "refs/heads/b*").split()
        fast_import(clone, [(f"refs/heads/b{n:03}", parent or [tips[n]], {"f": f"{n} {parent}"}) for n in range(1000)])
        said, processes = traced(clone, "push", "-q", "origin", "refs/heads/b*")
        assert "1,000 refs" in said and 0 < len(processes) <= 16 + os.cpu_count()


def test_a_hundred_thousand_objects_take_a_bounded_number_of_processes(clone):
    clone.activate()
    contents = [{f"d{d}/f{n}": f"{d} {n}" for n in range(1000)} for d in range(100)]
    fast_import(clone, [("refs/heads/big", [f":{d}" if d else clone.head], found) for d, found in enumerate(contents)])
    said, processes = traced(clone, "push", "--dry-run", "origin", "big")
    assert "no secret in 100,1" in said and 0 < len(processes) <= 10 + os.cpu_count()


def test_nothing_but_two_commands_reaches_a_remote(clone):
    connections = over_ssh(clone)
    clone.git("push", "-q", "origin", "main:refs/heads/old")
    connections.write_text("")
    clone.passes("init", "--yes")
    clone.activate(check("test", "true", on=["commit", "push"]))
    clone.stage({"a": "fine"})
    clone.accepts("commit", "-m", "Fine")
    for command in ("check", "scan --history", "status", "doctor", "policy show", "approve delete origin old --yes"):
        clone.mpd(*command.split())
    assert connections.read_text() == ""
    clone.accepts("push")
    clone.passes("publish", "--verify")
    clone.passes("allow", "--published", "origin")
    assert connections.read_text().split()[::2] == ["git-receive-pack", "git-upload-pack", "git-upload-pack"]


@pytest.fixture
def server(tmp_path):
    """Serves the test's repositories over HTTP, on loopback."""

    class Backend(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command, "REMOTE_USER": "me"}
            request |= {"CONTENT_TYPE": self.headers.get("Content-Type", ""), "GIT_HTTP_EXPORT_ALL": "1"}
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            environment = os.environ | request | {"GIT_PROJECT_ROOT": str(tmp_path)}
            answer = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer.stdout)

        do_POST = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Backend) as serving:
        threading.Thread(target=serving.serve_forever, args=(0.01,)).start()
        yield serving
        serving.shutdown()


def test_a_credential_in_an_address_is_never_stored_or_printed(clone, server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    password, place = "correct-horse-battery", f"127.0.0.1:{server.server_port}/project.git"
    url = f"http://me:{password}@{place}"
    clone.activate()
    clone.git("remote", "set-url", "origin", url)
    shown = [clone.accepts("push", "-q", "origin", "main", "main:refs/heads/old")]
    shown.append(clone.refuses("push", url, ":old"))
    assert f"mpd approve delete http://{place} refs/heads/old" in shown[-1]
    shown.append(clone.text("approve", "delete", url, "old", "--yes", "--json"))
    shown.append(clone.accepts("push", "-q", url, ":old"))
    clone.git("config", "branch.main.remote", url)
    clone.commit({"a": "fine"})
    commands = ("status --json", "publish --verify --json", f"allow --published {url} --json")
    shown += [clone.text(*command.split()) for command in commands]
    assert "AHEAD" in shown[-2]
    server.RequestHandlerClass.do_GET = lambda request: request.send_error(500)
    shown += [clone.text(*command.split()) for command in commands]
    assert "OFFLINE" in shown[-2]
    assert password not in "".join(shown) and password.encode() not in stored_bytes(clone)


def test_a_push_is_judged_from_wherever_git_is_run(clone):
    clone.activate(NO_BUG).commit({"deep/a": "x", "bug": "x"})
    git_dir = f"--git-dir={clone.root}/.git"
    for folder, options in (("deep", []), (".git", []), ("..", [git_dir]), ("..", [git_dir, "--work-tree=project"])):
        assert codes(clone.refuses(*options, "push", cwd=folder)) == ["check.failed"], (folder, options)


def test_each_push_address_is_judged_by_itself(clone):
    clone.commit({"old": token()})
    clone.git("push", "-q")
    second = bare(clone, "second.git")
    for url in (f"{clone.root}.git", str(second.root)):
        clone.git("remote", "set-url", "--add", "--push", "origin", url)
    clone.activate()
    assert codes(clone.refuses("push")) == ["secret.found"]
    assert clone.remote.head == clone.head and not second.git("for-each-ref")


def test_a_push_of_deletions_alone_meets_the_policy(clone):
    clone.git("push", "-q", "origin", "main:a")
    approved(clone.activate("[push]\n"), "delete", "origin", "a")
    assert codes(clone.refuses("push", "origin", ":a")) == ["push.local-remote"]
