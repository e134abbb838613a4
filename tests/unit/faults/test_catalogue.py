"""The catalogue is whole, and its cures exist."""

import re
from functools import cache
from string import Template

import pytest
import typer

from builder.cli.application import application
from builder.faults.catalogue import catalogue, finding
from builder.faults.diagnosis import ARITHMETIC
from builder.verify.causes.conditions import KINDS
from builder.verify.causes.weighing import parse_rules
from tests.support.fault_ids import ids_in, raised_ids


def test_every_id_in_the_source_is_in_the_catalogue():
    raised = raised_ids()
    assert {"no-engine", "lfs-pointer", "patch-drifted", "bad-input"} <= raised.keys()
    missing = {fault: place for fault, place in raised.items() if fault not in catalogue()}
    assert not missing, "enter these in builder/faults/topics/"


@pytest.mark.parametrize(
    "source",
    [
        'raise InputError("a", "b", fault="new-id")',
        'Finding("new-id", "error", "", "", "")',
        'Fault("new-id" if odd else other, "")',
        'class E:\n    fault = "new-id"',
        'def _failed(name, fault): ...\n_failed("some-check", "new-id")',
    ],
)
def test_the_search_for_ids_sees_each_way_to_raise_one(source):
    assert [fault for _, fault in ids_in(source)] == ["new-id"]


def test_entries_are_complete():
    for entry in catalogue().values():
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", entry.id)
        assert entry.meaning.endswith(".") and entry.fix.endswith("."), entry.id
        assert entry.arithmetic in ("", *ARITHMETIC), entry.id
        for sign in entry.signs:
            assert sign.weight_on.keys() <= {"cuda", "hip", "bpu", "cpu"}, entry.id
            assert all(len(phrase.anchor) >= 4 for phrase in sign.text), entry.id


def test_each_cause_that_a_log_may_leave_open_says_how_to_tell():
    assert [entry.id for entry in catalogue().values() if entry.signs and not entry.check] == []


def test_each_fault_has_a_log_rule_or_says_why_not():
    silent = [entry.id for entry in catalogue().values() if not (entry.signs or entry.not_in_logs)]
    assert not silent, "give each `signs`, or `not_in_logs: REASON`, in builder/faults/topics/"


def test_cases_and_conditions_use_only_names_that_a_case_finds():
    for entry in catalogue().values():
        found = {}
        for case in entry.cases:
            names = dict.fromkeys(re.compile(case.when).groupindex, "1")
            found |= names
            for text in (case.meaning, case.fix, case.check):
                Template(text).substitute(names)
        rules = [*entry.proved_by, *entry.ruled_out_by]
        usable = list(parse_rules(rules, found))
        assert len(usable) == len(rules), entry.id
        assert {words[0] for rule in usable for _, words in rule} <= set(KINDS), entry.id


@cache
def root_command(name):
    return typer.main.get_command(application([name]))


def test_cures_name_real_commands_and_flags():
    cures = [
        (entry.id, cure.split())
        for entry in catalogue().values()
        for advice in (entry, *entry.cases)
        for cure in re.findall(r"`builder ([^`]+)`", f"{advice.fix} {advice.check}")
    ]
    assert len(cures) > 50
    wrong = []
    for fault, words in cures:
        command = root_command(words[0])
        while words and hasattr(command, "commands"):
            command = command.commands.get(words.pop(0))
        own = words[: words.index("--")] if "--" in words else words
        flags = {word for word in own if word.startswith("--")} - {"--help", "--debug"}
        known = {o for p in getattr(command, "params", ()) for o in (*p.opts, *p.secondary_opts)}
        if command is None or flags - known:
            wrong.append((fault, sorted(flags - known) if command else "no such command"))
    assert not wrong


def test_an_id_that_is_entered_twice_is_refused(tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"{name}.yaml").write_text("title: T\nfaults: {twice: {meaning: M., fix: F.}}")
    with pytest.raises(ValueError, match="`twice` is under T already"):
        catalogue(tmp_path)


def test_a_finding_gets_the_catalogues_fix():
    assert "builder model check" in finding("lfs-pointer", "tokenizer.json", "is a pointer").fix
