"""`mpd scan` and `mpd allow`."""

import gzip
import io
import json
import os
import random
import re
import sys
import zipfile

import pytest

from mpd.core import limits
from mpd.project import scanning
from mpd.scan import disk
from tests.delivery.scenery import another_clone, fast_import
from tests.world import MPD, Clone, token

ENV = f"\nTOKEN={token()}\n"
ALLOWED = '[[secrets.allow]]\nrule = "github-token"\npath = "k.txt"\nreason = "a fixture"\n'


def nested_too_deep():
    content = b"plain"
    for _ in range(40):
        content = gzip.compress(content)
    return content


def places(answer):
    return [(finding["path"], finding["line"]) for finding in answer["findings"]]


def test_paths_need_no_repository_and_links_are_not_followed(tmp_path):
    folder, packed = Clone(tmp_path / "folder"), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner.env", ENV)
    folder.write({"a b/x.env": ENV, "packed.zip": packed.getvalue(), "clean.txt": "fine", "../outside.env": token(1)})
    (folder.root / "link").symlink_to(tmp_path / "outside.env")
    answer = folder.mpd("scan", ".")
    assert (answer.exit_code, places(answer)) == (1, [("a b/x.env", 2), ("packed.zip", 2)])
    shown = folder.text("scan")
    assert "Also at packed.zip!inner.env:2" in shown and token()[4:] not in shown + json.dumps(answer)
    folder.passes("scan", "clean.txt")
    assert folder.mpd("scan", "absent").exit_code == 3


def test_the_working_tree_the_index_and_history_need_no_activation(clone):
    added = clone.commit({"old.env": ENV, ".gitignore": "ignored.env\n"})
    clone.commit({"old.env": None})
    clone.stage({"staged.env": ENV})
    clone.write({"staged.env": "", "ignored.env": ENV, "new.env": ENV})
    assert places(clone.mpd("scan")) == [("new.env", 2)] and places(clone.mpd("scan", "--staged")) == [
        ("staged.env", 2)
    ]
    for _ in range(2):  # the second from the record of scanned history
        assert [(f["path"], f["commit"]) for f in clone.mpd("scan", "--history")["findings"]] == [("old.env", added)]
    clone.passes("scan", "--history", "--range", f"{added}..HEAD")


@pytest.mark.parametrize("span", ["nope..HEAD", "HEAD..nope", "--all", "^HEAD", "README.md", ""])
def test_a_bad_range_is_blocked(clone, span):
    assert clone.mpd("scan", "--history", f"--range={span}").exit_code == 3


def test_a_damaged_object_is_blocked(clone):
    blob = clone.git("rev-parse", "HEAD:README.md")
    (clone.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert clone.mpd("scan", "--history").exit_code == 3


def test_a_bound_blocks_and_an_excluded_path_is_not_scanned_rather_than_clean(clone):
    clone.write({"deep.gz": nested_too_deep()})
    assert clone.mpd("scan").exit_code == 3
    clone.write({"mpd.toml": 'schema = 1\n[[secrets.exclude]]\npath = "*.gz"\nreason = "a fixture"\n'})
    assert clone.passes("scan")["not_scanned"] == ["deep.gz"] and "NOT SCANNED" in clone.text("scan")
    clone.write({"readable.gz": gzip.compress(ENV.encode())})
    assert places(clone.mpd("scan")) == [("readable.gz", 2)]


def test_a_blob_past_the_limit_blocks_and_the_rest_are_still_read(clone, monkeypatch):
    clone.stage({"a.bin": b"x" * 5000, "b.env": ENV})
    monkeypatch.setattr(limits.BLOB_BYTES, "most", 4999)
    assert sorted(problem.code for problem in scanning.in_index(clone.repo).problems) == [
        "limit.exceeded",
        "secret.found",
    ]


def test_an_owners_rule_finds_their_own_tokens(clone):
    clone.activate("[[secrets.rules]]\nid = \"house\"\npattern = 'house-([0-9]{8})'\n")
    clone.stage({"a.txt": "key: house-" + "81736450"})
    assert "a.txt:1  house" in clone.refuses("commit", "-m", "Ours")


def test_sarif_has_each_finding_and_says_when_the_scan_did_not_finish(clone):
    clone.write({"a b#.env": ENV})
    done = clone.run(*MPD, "scan", "--sarif")
    (run,) = json.loads(done.stdout)["runs"]
    location = {"artifactLocation": {"uri": "a%20b%23.env"}, "region": {"startLine": 2}}
    assert done.returncode == 1 and run["results"][0]["locations"] == [{"physicalLocation": location}]
    assert run["tool"]["driver"]["rules"] == [{"id": "github-token"}] and token() not in done.stdout
    done = clone.run(*MPD, "scan", "--sarif", "absent")
    assert done.returncode == 3 and not json.loads(done.stdout)["runs"][0]["invocations"][0]["executionSuccessful"]


@pytest.mark.parametrize("more", ["", "[secrets]\nallow = []\n"])
def test_allow_appends_one_narrow_entry_and_activates_it(clone, more):
    clone.activate(f"# The owner's comment.\n{more}")
    before = clone.read("mpd.toml")
    clone.stage({"tests/[a].env": ENV})
    fingerprint = clone.mpd("scan", "--staged")["findings"][0]["fingerprint"]
    allow = ("allow", fingerprint, "--reason", 'a "sample"\n[checks.x]')
    assert clone.mpd(*allow).codes == ["consent.needed"] and clone.read("mpd.toml") == before
    assert clone.mpd("allow", "0" * 16, "--reason", "a typo", "--yes").codes == ["allow.unknown"]
    clone.write({"mpd.toml": before + "# Another edit.\n"})
    assert clone.mpd(*allow, "--yes").codes == ["policy.edited"]
    clone.write({"mpd.toml": before})

    clone.passes(*allow, "--yes")
    assert "# The owner's comment." in clone.read("mpd.toml") and not clone.active.policy.checks
    assert "1 allowed" in clone.accepts("commit", "-am", "A sample")
    clone.stage({"tests/a.env": ENV})
    assert "tests/a.env" in clone.refuses("commit", "-m", "Another path")


def test_a_folder_that_cannot_be_read_is_blocked(clone):
    clone.write({"closed/.env": ENV})
    (clone.root / "closed").chmod(0)
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    statuses = [clone.run(*as_a_user, *MPD, "scan", *paths).returncode for paths in ((), ["."])]
    (clone.root / "closed").chmod(0o700)
    assert statuses == [3, 3]


def test_a_shallow_history_is_not_passed_off_as_the_whole(clone):
    clone.commit({".env": ENV})
    clone.commit({"later": "x"})
    clone.git("push", "-q")
    answer = another_clone(clone, "shallow", "--depth=1").mpd("scan", "--history")
    assert answer.note_codes == ["scan.not-scanned"]
    assert answer["problems"][0]["fix"].endswith("git fetch --unshallow")


def test_a_repeated_value_takes_one_line_for_each_file(clone):
    clone.write({"a.log": ENV * 500, "b.log": ENV})
    (problem,) = clone.mpd("scan")["problems"]
    assert [line for line in problem["details"] if line.startswith("Also")] == [
        "Also at a.log:4, a.log:6, a.log:8 and 496 more",
        "Also at b.log:2",
    ]


def test_the_way_out_rewrites_only_the_branch_that_holds_the_secret_and_keeps_its_merges(clone):
    def fix():
        return clone.mpd("scan", "--history")["problems"][0]["fix"].partition(": ")[2]

    clone.git("switch", "-qc", "side")
    clone.commit({"before": "x"})
    leak = clone.commit({".env": ENV})[:12]
    assert fix() == f"git rebase -i {leak}^"
    clone.git("switch", "-q", "main")
    main = clone.commit({"other": "x"})
    assert fix() == f"git rebase -i {leak}^ side"
    clone.git("switch", "-q", "side")
    clone.git("merge", "-q", "--no-edit", "main")
    clone.git("tag", "kept")
    clone.git("switch", "-q", "main")
    clone.git(*fix().split()[1:], env={"GIT_SEQUENCE_EDITOR": f"sed -i.bak '/^pick {leak[:7]}/d'"})
    assert clone.git("rev-parse", "main", "side^2").split() == [main, main]
    assert fix() == f"git for-each-ref --contains {leak}"
    clone.git("tag", "-d", "kept")
    clone.passes("scan", "--history")


def test_no_entry_of_the_policy_passes_what_could_not_be_read(clone):
    entries = '[[secrets.allow]]\nfingerprint = "0123456789abcdef"\nreason = "a fixture"\n'
    entries += '[[secrets.exclude]]\npath = "README.md"\nreason = "a fixture"\n'
    clone.commit({"README.md": "Its first version is left behind.\n"})
    clone.git("push", "-q")
    clone.remote.git("config", "uploadpack.allowFilter", "true")
    partial = another_clone(clone, "partial", "--filter=blob:none")
    partial.write({"mpd.toml": f"schema = 1\n{entries}", "deep.gz": nested_too_deep()})
    assert partial.mpd("scan").exit_code == 3
    assert partial.mpd("scan", "--history").codes == ["git.object-missing"]


def test_every_way_of_sharing_the_work_finds_the_same(clone):
    """In forks, in threads, and on one core."""
    chance, planted = random.Random(0), {}
    for number in chance.sample(range(900), 40):
        planted[number] = f"TOKEN={token(number)}\n"
    contents = [{f"{n % 7}/{n}.env": planted.get(n, f"{n}\n") for n in range(first, 900, 300)} for first in range(300)]
    history = [("refs/heads/many", [f":{n}"] if n else [], files) for n, files in enumerate(contents)]
    fast_import(clone, history)
    clone.git("checkout", "-q", "many", "--", ".")
    clone.commit({"deep.gz": nested_too_deep()})
    clone.git("update-ref", "refs/heads/deep", "HEAD")
    clone.git("reset", "-q", "--soft", "HEAD~")
    wanted = {f"{number % 7}/{number}.env" for number in planted}
    for arguments in (["--history"], ["--staged"], []):
        answers = []
        for cores, prelude in ((3, ""), (3, "threads.start(lambda: time.sleep(60))"), (1, "")):
            (clone.state / "cache/scanned-history").unlink(missing_ok=True)
            code = f"import time; from mpd.core import threads; threads.cores = lambda: {cores}\n{prelude}\n"
            code += "from mpd.cli.main import main; main()"
            answers.append(json.loads(clone.run(sys.executable, "-c", code, "scan", *arguments, "--json").stdout))
        assert answers[0] == answers[1] == answers[2]
        assert {finding["path"] for finding in answers[0]["findings"]} == wanted and answers[0]["objects"] > 900
        assert [p["where"] for p in answers[0]["problems"] if p["code"] == "limit.exceeded"] == ["deep.gz"]


@pytest.mark.parametrize("arguments", [[], ["--staged"], ["--history"]])
def test_a_long_scan_counts_up_on_a_terminal(clone, arguments):
    (clone.commit if "--history" in arguments else clone.stage)({f"{n}.txt": f"{n}" for n in range(40)})
    code = (
        "import time; from mpd.scan.engine import Engine; scan = Engine.scan_whole\n"
        "Engine.scan_whole = lambda *given: time.sleep(0.08) or scan(*given)\n"
        "from mpd.core import threads; threads.cores = lambda: 2\n"
        "from mpd.cli.main import main; main()"
    )
    status, shown = clone.on_terminal(sys.executable, "-c", code, "scan", *arguments)
    assert status == 0 and len(set(re.findall(r"(\d+) of 4\d ", shown))) > 1


def test_an_activation_that_cannot_be_read_lends_the_working_policy_no_authority(clone):
    clone.activate().write({"k.txt": ENV})
    clone.write({"mpd.toml": clone.read("mpd.toml") + ALLOWED})
    (clone.state / "active").write_bytes(b"another release's")
    assert clone.mpd("scan").codes == ["secret.found"]
    assert set(clone.mpd("status")["hooks"].values()) == {"UNKNOWN"}
    (clone.state / "active").unlink()
    assert clone.mpd("scan").codes == ["secret.found"]
    (clone.state / "active").write_bytes(b"")
    clone.git("update-ref", "-d", clone.git("for-each-ref", "--format=%(refname)", "refs/mpd/policy"))
    assert clone.mpd("scan").codes == ["coordinator.drift"]
    (clone.state / "active").unlink()
    assert clone.passes("scan")["suppressed"] == 1


def test_a_file_that_cannot_be_read_is_not_told_to_shrink(tmp_path, monkeypatch):
    def forbidden(*_):
        raise PermissionError(13, "Permission denied")

    (tmp_path / "closed").write_text("")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(disk, "scan_file", forbidden)
    assert [(p.code, p.fix) for p in scanning.on_disk([]).problems] == [("scan.unreadable", "make it readable")]
