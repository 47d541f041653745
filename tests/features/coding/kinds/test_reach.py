"""A check stops what its rule means, and not what only looks like that."""

import pytest

from anneal.features.coding.rule_files import found, sources
from anneal.services.settings import ChatSettings

KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


def enforce_file(ruled, name, text):
    """Put the one check that the file makes in force."""
    ruled.commit({name: text})
    files, _ = sources.read([ruled.root / name], ruled.root)
    rules = found.rules_in(files, lambda *_: None)
    found.compile_all(rules, ChatSettings(), None, lambda *_: None)
    [check] = [each.check for rule in rules for each in rule.compiled if each.check.kind != "hint"]
    ruled.enforce(check.kind, check.subject, check.other, within=check.within)


@pytest.mark.parametrize(
    ("path", "own", "foreign"),
    [
        ("core/a.go", 'import "example.com/api/shop/api/v1"', 'import "google.golang.org/api/option"'),
        ("core/a.go", 'import "example.com/api/shop/api"', 'import "example.com/api/shop/store"'),
        ("core/a.py", "from shop.api import views", "from google.api import http"),
        ("com/shop/core/A.java", "import com.shop.api.View;", "import org.junit.jupiter.api.Test;"),
        ("core/a.rs", "use crate::api::View;", "use kube::api::Api;"),
    ],
)
def test_a_folder_of_the_project_is_not_one_of_a_package(ruled, path, own, foreign):
    ruled.commit({"go.mod": "module example.com/api/shop\n", "shop/api/views.py": "x = 1\n"})
    ruled.enforce("never_use", "api/", "core/")
    ruled.edit({path: f"{foreign}\n{own}\n"})
    assert ruled.faults() == [f"{path}:2"]


def test_a_secret_counts_only_where_git_would_take_it(ruled):
    ruled.commit({".gitignore": ".anneal/\n.envrc\nprivate/\n"})
    ruled.enforce("never_construct", "secret")
    ruled.edit({".envrc": KEY, "private/keys.py": KEY, "keys.py": KEY})
    assert ruled.faults() == ["keys.py:1"]


def test_a_package_that_a_folder_bans_may_be_mentioned_and_used_elsewhere(ruled):
    enforce_file(ruled, "api/AGENTS.md", "## Dependencies\nDo not add:\n- `torch`\n")
    ruled.edit({"api/a.py": "# no torch\n", "lab/requirements.txt": "torch\n", "api/requirements.txt": "torch\n"})
    assert ruled.faults() == ["api/requirements.txt:torch"]


@pytest.mark.parametrize("folder", ["", "api/"])
def test_a_new_dependency_calls_for_a_command(ruled, folder):
    manifest, text = f"{folder}pyproject.toml", '[project]\nname = "{}"\ndependencies = [{}]\n'
    ruled.commit({manifest: text.format("a", "")})
    enforce_file(ruled, f"{folder}AGENTS.md", "After adding a dependency, run `uv lock`.")
    ruled.edit({manifest: text.format("b", "")})
    assert ruled.faults() is None
    ruled.edit({manifest: text.format("b", '"rich"')})
    assert ruled.faults() == [f"{manifest}:rich"]
    ruled.succeeded("uv lock")
    assert ruled.faults() is None


@pytest.mark.parametrize("folder", ["", "lib/"])
def test_a_new_file_must_be_listed(ruled, folder):
    ruled.commit({f"{folder}a.c": "int a;\n", f"{folder}CMakeLists.txt": "a.c\n"})
    enforce_file(ruled, f"{folder}AGENTS.md", "Add new source files to `CMakeLists.txt`.")
    ruled.edit({f"{folder}a.c": "int aa;\n", f"{folder}tool.py": "x = 1\n"})
    assert ruled.faults() is None
    ruled.edit({f"{folder}b.c": "int b;\n"})
    assert ruled.faults() == [f"{folder}b.c"]
    ruled.edit({f"{folder}CMakeLists.txt": "a.c b.c\n"})
    assert ruled.faults() is None
