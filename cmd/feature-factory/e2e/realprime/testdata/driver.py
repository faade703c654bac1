"""The steps that the scripted model has a real Prime run, in the repository.

Given the factory's own CLI, they go through that. Without it they
write the least run.json that tells the same story.
"""
import datetime
import json
import os
import shutil
import subprocess
from pathlib import Path

PULL_REQUEST = "https://github.com/example/shop/pull/7"


def call(*args, cwd=None):
    done = subprocess.run([str(a) for a in args], cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{args}: {done.stdout}{done.stderr}")
    return done.stdout.strip()


def git(cwd, *args):
    return call("git", "-c", "user.name=Scripted model", "-c", "user.email=model@example.invalid", *args, cwd=cwd)


def now():
    return datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Run:
    def __init__(self, run_id, mode, session_file, cli):
        self.cli = cli
        self.id, self.mode, self.branch = run_id, mode, "feature/" + run_id
        self.repo = Path.cwd()
        self.sandbox = self.repo / ".factory-sandboxes" / run_id
        self.dir = self.sandbox / ".factory" / run_id
        with open(session_file) as f:
            self.owner = "prime-agent:" + json.loads(f.readline())["id"]

    def write(self, name, content):
        path, draft = self.dir / name, self.dir / ".draft"
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(content if isinstance(content, str) else json.dumps(content))
        draft.rename(path)

    def present(self):
        self.open_gate("story", "artifacts/story.md")

    def build(self):
        self.plan()
        self.approve("brief")
        self.implement()
        self.approve("pre_pr")

    def archive(self):
        shutil.copytree(self.dir, self.repo / ".factory" / self.id)
        shutil.rmtree(self.sandbox)


class ByHand(Run):
    def update(self, **fields):
        path = self.dir / "run.json"
        state = json.loads(path.read_text()) if path.exists() else {}
        gates = {**state.get("gates", {}), **fields.pop("gates", {})}
        self.write("run.json", {**state, **fields, "gates": gates, "updated_at": now()})

    def start(self):
        self.update(version=1, run_id=self.id, branch=self.branch, created_at=now(),
                    status="running", mode=self.mode, pr_draft=True)
        self.resume()

    def resume(self):
        self.update(status="running")
        self.write("factory.lock", {"session": self.owner, "run_id": self.id, "heartbeat_at": now()})

    def open_gate(self, name, artifact):
        self.write(artifact, "# Export orders as CSV\n")
        self.update(gates={name: {"status": "pending", "artifact": artifact}})

    def approve(self, gate="story"):
        self.update(gates={gate: {"status": "approved"}})

    def plan(self):
        self.open_gate("brief", "artifacts/technical-brief.md")

    def implement(self):
        self.update(slices=[{"id": "api", "status": "merged", "attempts": 1}])
        self.open_gate("pre_pr", "gates/pre_pr.md")

    def complete(self, url=PULL_REQUEST):
        self.update(status="completed", pr_url=url)

    def park(self, reason):
        self.update(status="needs-human", terminal_result={"reason": reason})
        (self.dir / "factory.lock").unlink()


class ByCLI(Run):
    def factory(self, verb, *args, repo=None):
        return call("node", self.cli, verb, self.id, *args, "--repo", repo or self.sandbox)

    def review(self, subject, worktree):
        self.write(f"reviews/{subject}.json", {
            "subject": subject, "reviewer": "work-reviewer", "verdict": "APPROVE", "attempt": 1,
            "reviewed_commit": git(worktree, "rev-parse", "HEAD"),
            "findings": [], "required_fixes": [], "checked_against": ["artifacts/story.md"],
        })
        return "--review-ref", f"reviews/{subject}.json"

    def observe(self, subject, worktree):
        self.factory("observe", subject, "--worktree", worktree,
                     "--base", git(self.repo, "rev-parse", "main"), "--test-cmd", "true")
        return "--evidence-ref", f"evidence/{subject}.json"

    def open_gate(self, name, artifact):
        self.write(artifact, "# Export orders as CSV\n")
        self.factory("gate", name, "pending", "--artifact", artifact)

    def start(self):
        self.factory("init", "--branch", self.branch, "--pr-base", "main", "--mode", self.mode, repo=self.repo)
        self.effective_push("bootstrap")
        self.claim()

    def effective_push(self, operation):
        call("node", self.cli, "effective-push", operation, self.repo, self.sandbox)

    def claim(self):
        self.factory("lock", "claim", "--session", self.owner)

    def resume(self):
        self.claim()
        self.factory("resume", "--session", self.owner)

    def approve(self, gate="story"):
        self.factory("gate", gate, "approved")

    def plan(self):
        for agent in "spec-writer", "work-decomposer":
            self.factory("step", agent, "running", "--attempts", 1)
            self.factory("step", agent, "accepted", "--attempts", 1, *self.review(agent, self.sandbox))
        self.write("plan/slices.json", {"slices": [
            {"id": "api", "stack": "backend", "paths": ["export.txt"],
             "depends_on": [], "acceptance": ["AC1"], "test_plan": ["true"]},
        ]})
        self.open_gate("brief", "artifacts/technical-brief.md")

    def begin_slice(self):
        self.factory("slices-seed", "--from", "plan/slices.json")

        worktree, branch = self.sandbox / ".factory/worktrees" / self.id / "api", f"factory/{self.id}/api"
        git(self.sandbox, "worktree", "add", "-b", branch, worktree)
        self.factory("slice", "api", "running", "--worktree", worktree, "--branch", branch)
        (worktree / "export.txt").write_text("id,total\n")
        git(worktree, "add", ".")
        git(worktree, "commit", "-m", "Export orders")
        return worktree, branch

    def implement(self):
        worktree, branch = self.begin_slice()
        self.factory("slice", "api", "review", *self.observe("api", worktree), *self.review("api", worktree))
        git(self.sandbox, "merge", "--no-ff", "--no-edit", branch)
        self.factory("slice", "api", "merged", "--merge-commit", git(self.sandbox, "rev-parse", "HEAD"))

        self.factory("step", "test-verifier", "running", "--attempts", 1)
        proof = *self.observe("test-verifier", self.sandbox), *self.review("test-verifier", self.sandbox)
        self.factory("step", "test-verifier", "accepted", "--attempts", 1, *proof)
        self.open_gate("pre_pr", "gates/pre_pr.md")

    def recover(self):
        """The workflow's steps for a branch that has moved, up to the new presentation."""
        self.observe("test-verifier", self.sandbox)
        self.factory("gate", "pre_pr", "pending")
        self.write("gates/pre_pr.md", f"# Export orders as CSV\nTested at {git(self.sandbox, 'rev-parse', 'HEAD')}\n")
        self.factory("gate", "pre_pr", "pending", "--artifact", "gates/pre_pr.md")

    def complete(self, url=PULL_REQUEST):
        self.factory("pr", "--url", url)
        self.factory("terminal", "completed", "--reason", "draft-pr-recorded")

    def push(self):
        self.effective_push("check")
        git(self.sandbox, "push", "origin", f"refs/heads/{self.branch}:refs/heads/{self.branch}")

    def open_pull(self):
        self.write("pr-body.md", "Orders can now be exported.\n")
        return call("gh", "pr", "create", "--draft", "--base", "main", "--head", self.branch,
                    "--title", "Export orders as CSV", "--body-file", self.dir / "pr-body.md", cwd=self.repo)

    def check_identity(self):
        login = call("gh", "api", "--method", "GET", "/user", "--jq", ".login")
        assert login == os.environ["FACTORY_PUBLISHING_IDENTITY"], login

    def publish(self):
        """The workflow's steps from the approval of the last gate to the record of the pull request."""
        self.check_identity()
        self.push()
        self.check_identity()
        self.complete(self.open_pull())

    def fail_to(self, step, *args):
        try:
            getattr(self, step)(*args)
        except RuntimeError as refusal:
            print(refusal)
        else:
            raise AssertionError(f"nothing has refused the step {step}")

    def archive(self):
        git(self.repo, "fetch", self.sandbox, f"{self.branch}:{self.branch}")
        super().archive()

    def park(self, reason):
        self.factory("terminal", "needs-human", "--reason", reason)
        self.factory("lock", "release", "--session", self.owner)


def driver(run_id, mode, session_file, cli):
    return (ByCLI if cli else ByHand)(run_id, mode, session_file, cli)
