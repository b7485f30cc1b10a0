"""The core asks a kind of target what it needs to know, and seldom asks which kind it has."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

CORE = Path(__file__).parents[1] / "combinator"
FOR_EVERY_KIND = ("engine", "ensembles", "evaluation", "saving")
# Older files knew only values and classes.
MIGRATION = "migration.py"
MOST_SWITCHES = 40

TELLS_THE_TASK = {"n_classes", "classes", "classes_", "labels"}
TASK_NAMES = {"regression", "classification"}
CLASSES_OF_ONE_TASK = {"Classifier", "Regressor", "Classes", "Values", "Probabilities"}
PREDICTIONS = re.compile(r"predict|score|probabilit|output|forecast|fitted|combined|held|raw|votes")


def name_of(node):
    return getattr(node, "attr", None) or getattr(node, "id", "")


def asks_for_the_task(node):
    """Whether an expression's value tells the task. Handing the task to a function does not."""
    match node:
        case ast.Constant(value):
            return value in TASK_NAMES
        case ast.Attribute(owner, "ndim") | ast.Call(ast.Attribute(_, "ndim"), [owner]):
            return bool(PREDICTIONS.search(ast.unparse(owner)))
        case ast.Name() | ast.Attribute():
            return name_of(node) in TELLS_THE_TASK
        case ast.Call(ast.Name("isinstance" | "issubclass"), [_, kinds]):
            return any(name_of(each) in CLASSES_OF_ONE_TASK for each in ast.walk(kinds))
        case ast.Call(ast.Name("len" | "bool"), [argument]):
            return asks_for_the_task(argument)
        case ast.Call() | ast.Subscript():
            return False
        case ast.Compare(left, [ast.In() | ast.NotIn()], [tasks]) if "tasks" in name_of(tasks):
            return asks_for_the_task(left)
        case ast.Compare(left, _, others) if name_of(left) == "task":
            return any(isinstance(each, ast.Constant) and each.value for each in others) or any(
                map(asks_for_the_task, others)
            )
    return any(map(asks_for_the_task, ast.iter_child_nodes(node)))


def conditions(node):
    match node:
        case ast.If(test) | ast.IfExp(test) | ast.While(test):
            return [test]
        case ast.comprehension():
            return node.ifs
        case ast.BoolOp(_, values):
            return values[:-1]
        case ast.Compare() | ast.UnaryOp(ast.Not()):
            return [node]
        case ast.Call(ast.Name("isinstance" | "issubclass" | "bool")):
            return [node]
    return []


def switches(node):
    """The line of each switch. A condition counts once, and an assertion chooses nothing."""
    if isinstance(node, ast.Assert):
        return []
    if isinstance(node, ast.Match):
        kinds = {name_of(each) for case in node.cases for each in ast.walk(case.pattern)}
        asked = [node.subject, *(case.pattern for case in node.cases)]
        if kinds & CLASSES_OF_ONE_TASK or any(map(asks_for_the_task, asked)):
            return [node.lineno, *(line for case in node.cases for line in switches(case))]
    found = [each for each in conditions(node) if asks_for_the_task(each)]
    if (isinstance(node, ast.BoolOp) and found) or node in found:
        return [node.lineno]
    others = [child for child in ast.iter_child_nodes(node) if child not in found]
    return [each.lineno for each in found] + [line for child in others for line in switches(child)]


@pytest.fixture(scope="module")
def found():
    return [
        (path.relative_to(CORE), line)
        for path in sorted(CORE.rglob("*.py"))
        for line in switches(ast.parse(path.read_text(encoding="utf-8")))
    ]


@pytest.mark.parametrize(
    ("code", "count"),
    [
        ("if data.n_classes: pass", 1),
        ("if a and data.n_classes > 2 and labels: pass", 1),
        ("width = data.n_classes or 1", 1),
        ("a = b if result.classes is None else c", 1),
        ("wide = predictions.ndim == 2", 1),
        ("if np.ndim(scores) > 1: pass", 1),
        ("a = [b for b in c if b.task == 'survival']", 1),
        ("if 'regression' in tasks: pass", 1),
        ("a = isinstance(model, Classifier | Other)", 1),
        ("match data.task:\n case 'regression': pass", 1),
        ("match data.target:\n case Classes(): pass", 1),
        ("if n_classes:\n if n_classes == 2: pass", 2),
        ("if data.task not in traits.tasks: pass", 0),
        ("if data.target.is_number: pass", 0),
        ("if X.ndim == 2: pass", 0),
        ("a = np.zeros(data.n_classes)", 0),
    ],
)
def test_what_counts_as_a_switch(code, count):
    assert len(switches(ast.parse(code))) == count


def test_what_serves_every_kind_of_target_has_no_switch(found):
    assert all((CORE / folder).is_dir() for folder in FOR_EVERY_KIND)
    assert not [
        f"{path}:{line}"
        for path, line in found
        if any(map(path.is_relative_to, FOR_EVERY_KIND)) and path.name != MIGRATION
    ]


def test_the_whole_core_has_few_switches(found):
    assert len(found) <= MOST_SWITCHES, Counter(str(path) for path, _ in found)
