"""The secret scan, against the scanners, on a project with a long history."""

import random
from pathlib import Path

from checkouts import GITLEAKS, checkout, edit, with_mpd
from harness import MPD, Contender, available, command, compare, cost, run

KINGFISHER = "kingfisher scan . --no-validate --no-update-check --quiet"
_PUSHES = 19
FOUND = (0, 1, 200)
"""The exit codes of a scan that finished, with or without findings."""


def peers(gitleaks: str, kingfisher: str) -> dict[str, str]:
    lines = {"gitleaks": gitleaks, "betterleaks": gitleaks.replace("gitleaks", "betterleaks"), "kingfisher": kingfisher}
    lines = {name: line for name, line in lines.items() if available(name)}
    return lines | ({"kingfisher --turbo": f"{kingfisher} --turbo"} if "kingfisher" in lines else {})


def staged(source: Path, work: Path) -> None:
    """The peers read only new lines, so the files have one each, then only new ones, then their real changes."""
    root = with_mpd(checkout(source, work))
    lines = {"mpd": f"{MPD} scan --staged", "mpd's hook": ".git/hooks/pre-commit"}
    lines |= peers(GITLEAKS, f"{KINGFISHER} --staged")
    contenders = {name: command(root, *line.split(), allowed=FOUND) for name, line in lines.items()}
    edit(root, 200, 0)
    run(root, "git", "add", "--update")
    compare("200 staged files, each with one new line", contenders, 19)
    for name in run(root, "git", "diff", "--cached", "--name-only").splitlines():
        (root / name.replace(".py", "_copy.py")).write_bytes((root / name).read_bytes())
    run(root, "git", "reset", "-q")
    run(root, "git", "add", "*_copy.py")
    compare("200 staged files, all new", contenders, 19)
    run(root, "git", "reset", "-q", "--hard")
    for old in run(root, "git", "rev-list", "--first-parent", "HEAD").split():
        changed = run(root, "git", "diff", "--name-only", "--no-renames", "--diff-filter=M", old, "HEAD").splitlines()
        if len(changed) >= 200:
            break
    run(root, "git", "reset", "-q", old)
    run(root, "git", "add", "--", *changed[:200])
    compare("200 staged files, with their latest real changes", contenders, 19)


def outgoing(source: Path, work: Path) -> None:
    """Each peer is called straight from a shell hook, with no runner in between."""
    lines = peers(
        'gitleaks git --redact --no-banner --log-opts "$old..$new"',
        f'{KINGFISHER} --since-commit "$old" --branch "$new"',
    )
    roots = {"mpd": with_mpd(checkout(source, work))}
    for name, line in lines.items():
        roots[name] = checkout(source, work)
        hook = roots[name] / ".git/hooks/pre-push"
        hook.write_text(f"#!/bin/sh\nread -r _ new _ old\nexec {line}\n")
        hook.chmod(0o755)
    roots["no hook"] = checkout(source, work)
    mainline = run(source, "git", "rev-list", "--first-parent", "--max-count=400", "HEAD").split()
    depths = [int(run(source, "git", "rev-list", "--count", commit)) for commit in mainline]
    spans = [
        (old, new)
        for old, a in zip(mainline, depths, strict=True)
        for new, b in zip(mainline, depths, strict=True)
        if b - a == 20
    ]

    def push(root: Path) -> Contender:
        def prepare(number: int):
            old, new = spans[number * len(spans) // (_PUSHES + 1)]
            run(Path(f"{root}.git"), "git", "update-ref", "refs/heads/topic", old)
            run(root, "git", "update-ref", "refs/heads/topic", new)
            return lambda: run(root, "git", "push", "-q", "origin", "topic")

        return prepare

    def hook_alone(root: Path) -> Contender:
        def prepare(number: int):
            old, new = spans[number * len(spans) // (_PUSHES + 1)]
            run(root, "git", "update-ref", "refs/heads/topic", new)
            row = f"refs/heads/topic {new} refs/heads/topic {old}\n".encode()
            return lambda: run(root, root / ".git/hooks/pre-push", "origin", f"{root}.git", stdin=row)

        return prepare

    hooks = {name: hook_alone(root) for name, root in roots.items() if name != "no hook"}
    compare("The pre-push hook on 20 real commits, scan only", hooks, _PUSHES)
    compare("git push of 20 real commits, scan only", {name: push(root) for name, root in roots.items()}, _PUSHES)


def history(source: Path, work: Path) -> None:
    root = checkout(source, work)

    def unremembered(_: int):
        (root / ".git/mpd/cache/scanned-history").unlink(missing_ok=True)
        return lambda: run(root, MPD, "scan", "--history", allowed=FOUND)

    lines = peers("gitleaks git --redact --no-banner", KINGFISHER)
    contenders = {name: command(root, *line.split(), allowed=FOUND) for name, line in lines.items()}
    compare("The whole history", {"mpd": unremembered, **contenders}, 5)


def memory(source: Path, work: Path) -> None:
    root = with_mpd(checkout(source, work))
    words = [word.hex().encode() for word in (random.Random(seed).randbytes(4) for seed in range(5000))]
    block = b"\n".join(b" ".join(random.Random(seed).choices(words, k=8)) for seed in range(14_564))[: 1 << 20]
    with (root / "large.txt").open("wb") as file:
        file.writelines([block] * 1024)
    run(root, "git", "-c", "core.compression=1", "add", "large.txt")
    spent, _ = cost(root, MPD, "scan", "--staged")
    print(f"\nA staged 1 GiB blob: {spent.seconds:.1f} s, largest process {spent.mebibytes:.0f} MiB")
