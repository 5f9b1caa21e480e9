"""Whatever a page names exists, and whatever settings it shows load."""

import ast
import json
import re
import tomllib
from functools import cache
from urllib.parse import unquote, urlsplit

import pyjson5
import pytest
import typer

from cxreval.cli import build_app
from cxreval.imaging.picture import RenderSettings
from cxreval.lexicon import load_lexicon
from cxreval.lexicon.layering import Vocabulary
from cxreval.models.provider import provider_type
from cxreval.scoring import load_rubric
from cxreval.workspace.compliance import ComplianceSettings
from cxreval.workspace.config import ScoringSettings, load_config
from tests.docs.pages import PAGES, ROOT, anchors, blocks, code_spans, command_lines, links

SHELLS = ("console", "sh", "powershell")
SECTIONS = {"render": RenderSettings, "scoring": ScoringSettings, "compliance": ComplianceSettings}
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@cache
def program():
    return typer.main.get_command(build_app())


def subcommands(command):
    return getattr(command, "commands", {})


def every_command(command, words=()):
    yield words, command
    for name, below in subcommands(command).items():
        yield from every_command(below, (*words, name))


def options(command):
    return {"--help", *(name for one in command.params for name in one.opts + one.secondary_opts)}


def faults_of(line):
    """Of the words after `cxreval`. Placeholders in capitals and brackets pass."""
    command = program()
    for word in line.split():
        if not (subcommands(command) and re.fullmatch(r"[a-z][a-z-]*", word)):
            break
        if word not in subcommands(command):
            return [f"no command {word}: {line}"]
        command = subcommands(command)[word]
    named = set(OPTION.findall(line))
    return [f"no option {name}: {line}" for name in named - options(command)]


def shell_lines(page):
    shells = (block for block in blocks(page) if block.language in SHELLS)
    return [line.partition(" #")[0] for block in shells for line in command_lines(block)]


@cache
def sources():
    paths = (ROOT / folder for folder in ("src", "tests", "benchmarks", "scripts"))
    return "".join(file.read_text(encoding="utf-8") for one in paths for file in one.rglob("*.py"))


@pytest.mark.parametrize(
    ("line", "count"),
    [("dataset import X --name N", 0), ("dataset imprt X", 1), ("gate RUN --againts RUN", 1)],
)
def test_a_wrong_command_or_option_is_noticed(line, count):
    assert len(faults_of(line)) == count


@each_page
def test_commands_and_options_exist(page):
    spans = code_spans(page)
    whole = re.compile(r"(?:^|[/\\]|[;&|] |-m |=\S+ )cxreval ([^|;&>]+)")
    lines = [line for text in spans + shell_lines(page) for line in whole.findall(text)]
    lines += [span for span in spans if " --" in span and span.split()[0] in subcommands(program())]
    assert [fault for line in lines for fault in faults_of(line)] == []
    known = {name for _, command in every_command(program()) for name in options(command)}
    alone = {found[0] for span in spans if (found := OPTION.match(span))}
    assert {name for name in alone - known if f'"{name}"' not in sources()} == set()


def test_every_command_is_in_the_manual():
    text = "\n".join(line for page in PAGES for line in code_spans(page) + shell_lines(page))
    names = (" ".join(words) for words, one in every_command(program()) if not subcommands(one))
    assert [name for name in names if not re.search(rf"(?m)(^|cxreval ){name}\b", text)] == []


@each_page
def test_variables_files_and_benchmarks_exist(page):
    text = "\n".join(code_spans(page) + shell_lines(page))
    variables = set(re.findall(r"\bCXREVAL_[A-Z_]+[A-Z]\b", text))
    deployment = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("*compose*.y*ml"))
    assert {name for name in variables if name not in sources() + deployment} == set()
    paths = re.findall(r"(?<![\w/.-])(?:src|tests|scripts|benchmarks|evaluation)/[\w./-]*", text)
    paths += [f"benchmarks/{name}.py" for name in re.findall(r"-m benchmarks\.([a-z_]+)", text)]
    assert [path for path in paths if not (ROOT / path).exists()] == []


@each_page
def test_links_resolve(page):
    def resolves(link):
        target = page.parent / unquote(link.path) if link.path else page
        return target.exists() and (not link.fragment or unquote(link.fragment) in anchors(target))

    local = [link for link in map(urlsplit, links(page)) if not link.scheme]
    assert [link.geturl() for link in local if not resolves(link)] == []


@each_page
def test_blocks_are_what_they_claim(page, tmp_path):
    assert [block.place for block in blocks(page) if not block.language] == [], "name a language"
    for block in blocks(page):
        print(block.place)
        match block.language:
            case "toml":
                load_toml(block.text, tmp_path / "example.toml")
            case "json":
                pyjson5.loads(block.text)
            case "jsonl":
                assert all(map(json.loads, block.text.splitlines()))
            case "python":
                ast.parse(block.text)


def load_toml(text, path):
    """As a `cxreval.toml`, a lexicon or a rubric, whichever its tables say that it is."""
    path.write_text(text, encoding="utf-8")
    tables = tomllib.loads(text)
    if "project" in tables:
        return
    if tables.keys() <= set(Vocabulary.__struct_fields__):
        load_lexicon(path)
    elif tables.keys() <= {"models", *SECTIONS} and not is_rubrics_compliance(tables):
        config = load_config(path)
        for name, shape in SECTIONS.items():
            config.section(name, shape)
        for name, table in tables.get("models", {}).items():
            config.model(name, provider_type(table["provider"]).settings_type)
    else:
        load_rubric(path)


def is_rubrics_compliance(tables):
    """Both kinds of file have a `[compliance]`."""
    return any(key.startswith("fail_") for key in tables.get("compliance", ()))
