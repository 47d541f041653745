"""How common tools spell their options and subcommands. Only data: a tool's entry is parsed when a line names it."""

_INSTALL = "--global|-g --save-dev|-D|--dev --save-exact|-E|--exact --save-optional|-O --force|-f --registry= --tag="
_PIP = (
    "--requirement|-r|--requirements= --editable|-e= --constraint|-c|--constraints= --upgrade|-U --index-url|-i= "
    "--extra-index-url= --find-links|-f= --target|-t= --prefix= --python|-p= --user --quiet|-q --no-binary= "
    "--only-binary= --platform= --python-version= --trusted-host= --break-system-packages --dry-run"
)
_COPY = "--target-directory|-t= --no-target-directory|-T --suffix|-S= --force|-f --verbose|-v --interactive|-i"
_MERGE = "--strategy|-s= --strategy-option|-X= --no-verify --no-verify-signatures --gpg-sign|-S? --quiet|-q"
_BODY = "--title|-t= --body|-b= --body-file|-F= --repo|-R= --label|-l= --assignee|-a="
_RUN = "--detach|-d --interactive|-i --tty|-t --env|-e= --volume|-v= --publish|-p= --user|-u= --workdir|-w= --name="
_SEARCH = "--regexp|-e= --file|-f= --max-count|-m= --after-context|-A= --before-context|-B= --context|-C="

OPTIONS = {
    # The spellings of one option are joined by `|`. With `=` it takes a value, with `?` only one that is attached.
    "git": "-C= -c= --git-dir= --work-tree= --namespace= --no-pager|-P",
    "git add": "--all|-A --force|-f --update|-u --patch|-p --dry-run|-n --intent-to-add|-N --interactive|-i --chmod=",
    "git am": "--no-verify|-n --signoff|-s",
    "git apply": "--check --stat --numstat --cached --reverse|-R --directory= -p=",
    "git branch": "--delete|-d --force|-f --move|-m --copy|-c --all|-a --remotes|-r --list|-l --set-upstream-to|-u=",
    "git checkout": "-b= -B= --orphan= --force|-f --patch|-p --track|-t --detach|-d --quiet|-q --ours --theirs",
    "git cherry-pick": "--no-commit|-n --mainline|-m= --signoff|-s --edit|-e",
    "git clean": "--force|-f --dry-run|-n --exclude|-e= --interactive|-i --quiet|-q",
    "git clone": "--branch|-b= --depth= --origin|-o= --config|-c= --no-checkout|-n --filter=",
    "git commit": "--no-verify|-n --all|-a --message|-m= --file|-F= --amend --signoff|-s --gpg-sign|-S? --no-gpg-sign "
    "--reuse-message|-C= --reedit-message|-c= --template|-t= --author= --date= --fixup= --squash= --trailer= "
    "--cleanup= --edit|-e --no-edit --include|-i --only|-o --patch|-p --quiet|-q --verbose|-v --no-verbose "
    "--untracked-files|-u? --allow-empty --allow-empty-message --dry-run --verify",
    "git config": "--global --system --local --file|-f= --list|-l --edit|-e",
    "git fetch": "--force|-f --prune|-p --tags|-t --depth=",
    "git grep": _SEARCH,
    "git log": "--grep= --author= --max-count|-n= -S= -G= --patch|-p",
    "git merge": f"{_MERGE} --message|-m= --file|-F= --no-ff --ff --ff-only --squash --abort --no-commit",
    "git mv": "--force|-f --dry-run|-n",
    "git pull": f"{_MERGE} --rebase|-r? --force|-f",
    "git push": "--force|-f --force-with-lease --force-if-includes --follow-tags --delete|-d --dry-run|-n --no-verify "
    "--set-upstream|-u --push-option|-o= --repo= --all|--branches --mirror --tags --prune --quiet|-q --verbose|-v",
    "git rebase": f"{_MERGE} --interactive|-i --exec|-x= --onto= --force-rebase|-f --abort --continue",
    "git reset": "--hard --soft --mixed --merge --keep --patch|-p --quiet|-q",
    "git restore": "--source|-s= --staged|-S --worktree|-W --patch|-p",
    "git revert": "--no-commit|-n --mainline|-m=",
    "git rm": "--force|-f --cached --dry-run|-n --quiet|-q",
    "git stash": "--message|-m= --include-untracked|-u --all|-a --keep-index|-k --patch|-p",
    "git switch": "--create|-c= --force-create|-C= --orphan= --force|-f|--discard-changes --detach|-d --track|-t",
    "git tag": "--delete|-d --force|-f --message|-m= --file|-F= --annotate|-a --sign|-s --list|-l "
    "--contains= --points-at= --merged= --sort=",
    "git worktree": "--force|-f -b= -B=",
    "gh": "--repo|-R=",
    "gh pr": _BODY,
    "gh pr create": "--base|-B= --head|-H= --draft|-d --fill|-f --reviewer|-r=",
    "gh pr merge": "--squash|-s --merge|-m --rebase|-r --delete-branch|-d --subject|-t= --admin",
    "gh issue": _BODY,
    "gh api": "--method|-X= --field|-F= --raw-field|-f= --header|-H=",
    "npm": "--prefix|-C= --workspace|-w= --global|-g --force|-f --yes|-y --silent|-s",
    "npm install": _INSTALL,
    "pnpm": "--filter|-F= --dir|-C= --recursive|-r --workspace-root|-w --global|-g",
    "pnpm add": _INSTALL,
    "pnpm install": _INSTALL,
    "yarn": "--cwd=",
    "yarn add": _INSTALL,
    "bun": "--cwd=",
    "bun add": f"{_INSTALL} --save-dev|-d",
    "bun install": f"{_INSTALL} --save-dev|-d",
    "pip": "--python= --quiet|-q",
    "pip install": _PIP,
    "pip uninstall": "--yes|-y --requirement|-r=",
    "uv": "--directory= --project= --quiet|-q",
    "uv add": f"{_PIP} --group= --optional= --extra= --package= --index= --branch= --tag= --rev= --script=",
    "uv pip install": _PIP,
    "poetry add": "--group|-G= --extras|-E= --source= --python= --dev|-D",
    "pdm add": "--group|-G= --dev|-d",
    "pipenv install": "--requirements|-r= --dev|-d --python=",
    "conda install": "--name|-n= --channel|-c= --prefix|-p= --file= --yes|-y",
    "cargo": "--manifest-path= --package|-p= --features|-F= --release|-r",
    "cargo add": "--rename= --path= --git= --branch= --tag= --rev= --target= --registry=",
    "gem install": "--version|-v= --source|-s=",
    "bundle add": "--version|-v= --group|-g= --source|-s=",
    "dotnet add": "--version|-v= --source|-s= --framework|-f=",
    "docker": "--host|-H= --context|-c=",
    "docker run": _RUN,
    "docker exec": _RUN,
    "docker build": "--tag|-t= --file|-f=",
    **dict.fromkeys(("docker rm", "docker rmi", "docker volume"), "--force|-f --volumes|-v --all|-a"),
    "docker system prune": "--force|-f --all|-a",
    "docker compose": "--file|-f= --project-name|-p= --profile= --env-file=",
    "docker compose down": "--volumes|-v --timeout|-t=",
    "docker compose up": "--detach|-d",
    "kubectl": "--namespace|-n= --context= --filename|-f= --selector|-l= --output|-o= --all-namespaces|-A",
    "make": "--directory|-C= --file|-f= --dry-run|-n|--just-print --always-make|-B --ignore-errors|-i --jobs|-j?",
    "pytest": "-k= -m= -p= -c= --exitfirst|-x --verbose|-v --quiet|-q --numprocesses|-n= --collect-only|--co -r=",
    "jest": "--updateSnapshot|-u --testNamePattern|-t= --config|-c=",
    "vitest": "--update|-u --testNamePattern|-t= --config|-c=",
    "rm": "--recursive|-r|-R --force|-f --dir|-d --verbose|-v",
    "cp": f"{_COPY} --recursive|-r|-R --archive|-a",
    "mv": _COPY,
    "ln": f"{_COPY} --symbolic|-s",
    "install": f"{_COPY} --mode|-m= --owner|-o= --group|-g= --directory|-d",
    "rsync": "--rsh|-e= --exclude= --include= --filter|-f= --exclude-from= --dry-run|-n --recursive|-r --archive|-a",
    "scp": "-i= -P= -o= -F=",
    "mkdir": "--mode|-m= --parents|-p",
    "touch": "--reference|-r= --date|-d= -t=",
    "truncate": "--size|-s= --reference|-r=",
    "shred": "--iterations|-n= --size|-s=",
    **dict.fromkeys(("chmod", "chown", "chgrp"), "--recursive|-R --reference="),
    "tee": "--append|-a",
    "sed": "--in-place|-i? --expression|-e= --file|-f= --quiet|-n|--silent --regexp-extended|-E|-r",
    "perl": "--in-place|-i? --expression|-e|-E= -M? -I?",
    "ruby": "--in-place|-i? --expression|-e= -r= -I=",
    "awk": "--include|-i= --file|-f= --assign|-v= --field-separator|-F=",
    "yq": "--in-place|--inplace|-i",
    "sort": "--output|-o= --key|-k= --field-separator|-t=",
    "grep": f"{_SEARCH} --recursive|-r|-R --ignore-case|-i --include= --exclude=",
    "rg": f"{_SEARCH} --glob|-g= --type|-t=",
    "tar": "--extract|-x|--get --create|-c --append|-r --update|-u --list|-t --file|-f= --directory|-C= --exclude= "
    "--to-stdout|-O --strip-components= --gzip|-z --verbose|-v",
    "unzip": "-d= -x= -P=",
    "zip": "-x= -i=",
    **dict.fromkeys(("gzip", "gunzip", "bzip2", "xz"), "--stdout|-c --list|-l --test|-t --keep|-k"),
    "patch": "--input|-i= --output|-o= --directory|-d= --strip|-p= --dry-run --reverse|-R",
    "curl": "--output|-o= --remote-name|-O --output-dir= --request|-X= --header|-H= --data|-d= --insecure|-k "
    "--user|-u= --form|-F= --location|-L --silent|-s --upload-file|-T= --dump-header|-D= --cookie-jar|-c= "
    "--user-agent|-A= --max-time|-m= --write-out|-w= --cookie|-b=",
    "wget": "--output-document|-O= --directory-prefix|-P= --output-file|-o= --quiet|-q --header= --spider",
    "prettier": "--write|-w --check|-c --config= --ignore-path=",
    "eslint": "--fix --config|-c= --ext= --ignore-pattern= --output-file|-o=",
    **dict.fromkeys(("black", "isort", "ruff"), "--config= --exclude= --extend-exclude= --skip= --line-length|-l="),
    **dict.fromkeys(("autopep8", "yapf", "clang-format"), "--in-place|-i"),
    "psql": "--command|-c= --dbname|-d= --host|-h= --username|-U= --file|-f=",
    "mysql": "--execute|-e= --host|-h= --user|-u=",
}

# Tools whose long options have one dash, so that `-delete` is no cluster of letters.
ONE_DASH = ("find", "go", "gofmt", "goimports", "java", "terraform", "tofu", "xcodebuild", "ffmpeg", "openssl", "mvn")
# Tools that take any unambiguous beginning of a long option.
ABBREVIATING = ("git", "rm", "cp", "mv", "ln", "install", "sed", "sort", "tar", "chmod", "chown", "pip", "wget")
# Tools for which a bare `*` in a rule is the shell's own, and no placeholder.
ON_FILES = ("rm", "git add", "git rm", "git checkout", "git restore", "chmod", "chown", "cp", "mv")
# Tools whose arguments are only text, whatever they look like.
TEXT_ONLY = ("echo", "printf", "grep", "rg", "ag", "git grep", "man", ":", "test", "[")

SHORTHANDS = {"git branch -D": ("--delete", "--force"), "git branch -M": ("--move", "--force")}

ALIASES = {
    "docker-compose": "docker compose",
    "py.test": "pytest",
    "gmake": "make",
    "gsed": "sed",
    "gawk": "awk",
    "egrep": "grep",
    "gradlew": "gradle",
    "mvnw": "mvn",
    "git stage": "git add",
    **dict.fromkeys(("npm i", "npm in", "npm add"), "npm install"),
    **dict.fromkeys(("npm un", "npm rm", "npm r", "npm remove"), "npm uninstall"),
    **dict.fromkeys(("npm t", "npm tst", "npm run test"), "npm test"),
    **dict.fromkeys(("npm up", "npm upgrade"), "npm update"),
    "npm run-script": "npm run",
    "npm run start": "npm start",
    "npm clean-install": "npm ci",
    "pnpm i": "pnpm install",
    "pnpm t": "pnpm test",
    "pnpm up": "pnpm update",
    **dict.fromkeys(("pnpm rm", "pnpm un", "pnpm uninstall"), "pnpm remove"),
    "bun i": "bun install",
    "bun a": "bun add",
    "bun rm": "bun remove",
    **{f"cargo {name[0]}": f"cargo {name}" for name in ("build", "check", "test", "run")},
    "docker container rm": "docker rm",
    "docker container run": "docker run",
    "docker container exec": "docker exec",
    "docker image rm": "docker rmi",
    "docker image push": "docker push",
    "docker image build": "docker build",
}
# Tools that run a script of the project with or without `run`.
OPTIONAL_RUN = ("yarn", "pnpm")
# Programs of packages, which those tools and bun run by their bare name.
PACKAGE_PROGRAMS = (
    *("jest", "vitest", "mocha", "ava", "playwright", "cypress", "eslint", "oxlint", "stylelint", "biome", "prettier"),
    *("tsc", "vue-tsc", "vite", "next", "webpack", "turbo", "nx", "prisma", "rimraf", "tsx", "ts-node", "node"),
)
# Tools that take any number of targets in any order.
MANY_TARGETS = ("make", "gradle", "mvn", "rake")


def _scripts(*names: str) -> list[str]:
    runners = ("npm run", "pnpm", "yarn", "bun run", "make", "just", "task", "turbo run", "turbo", "nx", "hatch run")
    return [f"{runner} {name}" for name in names for runner in runners]


FAMILIES = {
    "test runner": (
        *("pytest", "unittest", "tox", "nox", "jest", "vitest", "mocha", "ava", "rspec", "phpunit", "pest", "ctest"),
        *(f"{tool} test" for tool in ("npm", "bun", "deno", "cargo", "go", "mvn", "gradle", "dotnet", "swift", "mix")),
        *(f"{tool} test" for tool in ("rake", "rails", "bazel", "flutter", "dart", "sbt", "playwright", "hatch")),
        *("cargo nextest", "node --test", "mvn verify", "gradle check", "make check", "cypress run", "composer test"),
        *("manage.py test", "python manage.py test", "php artisan test", *_scripts("test*")),
    ),
    "linter": (
        *("ruff check", "flake8", "pylint", "eslint", "oxlint", "stylelint", "biome lint", "biome check", "biome ci"),
        *("cargo clippy", "golangci-lint run", "go vet", "staticcheck", "rubocop", "shellcheck", "swiftlint"),
        *("ktlint", "phpcs", "clang-tidy", "deno lint", "next lint", "pre-commit run", *_scripts("lint*")),
    ),
    "formatter": (
        *("ruff format", "black", "isort", "yapf", "autopep8", "prettier", "biome format", "biome check", "gofmt"),
        *("goimports", "gofumpt", "rustfmt", "clang-format", "shfmt", "dotnet format", "mix format", "dart format"),
        *(f"{tool} fmt" for tool in ("go", "cargo", "deno", "terraform", "dprint")),
        *_scripts("format*", "fmt*", "prettier*"),
    ),
    "type checker": (
        *("mypy", "pyright", "basedpyright", "ty check", "pyrefly check", "tsc", "vue-tsc", "svelte-check", "flow"),
        *("cargo check", "phpstan", "srb tc", "deno check", *_scripts("type*check*", "check*types", "tsc", "mypy")),
    ),
    "build": (
        *_scripts("build*"),
        *(f"{tool} build" for tool in ("cargo", "go", "gradle", "dotnet", "swift", "bazel", "uv", "poetry", "vite")),
        *("next build", "mvn package", "mvn compile", "mvn install", "cmake --build", "python -m build", "webpack"),
        *("make all", "ninja", "xcodebuild"),
    ),
}
# With one of these a command does none of its work.
IDLE = (
    *("--version", "-V", "--help", "-h", "-help", "--dry-run", "--collect-only", "--fixtures", "--markers"),
    *("--setup-plan", "--list", "-list", "--listTests", "--list-tests", "--showConfig", "--no-run", "-DskipTests"),
)
