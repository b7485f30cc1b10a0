import pytest

import combinator as cb

TASK = 'task = "regression"\n'


@pytest.mark.parametrize(
    ("member", "place", "advice"),
    [
        ('"tre"', "", 'Did you mean "tree"'),
        ("3", "", "expected a learner"),
        ('{ kind = "sklearn.ridge" }', ".kind", 'Did you mean "sklearn.Ridge"'),
        ('{ kind = "json.loads" }', ".kind", "unknown learner"),
        ("{ kind = 3 }", ".kind", "expected text"),
        ('{ knd = "tree" }', ".knd", 'Did you mean "kind"'),
        ('{ kind = "tree", max_dept = 2 }', ".max_dept", 'Did you mean "max_depth"'),
        ('{ kind = "tree", colums = ["a"] }', ".colums", 'Did you mean "columns"'),
        ('{ kind = "tree", gird = { l2 = [1] } }', ".gird", 'Did you mean "grid"'),
        ('{ kind = "tree", max_depth = "2" }', ".max_depth", "expected a whole number"),
        ('{ kind = "tree", max_depth = 2.5 }', ".max_depth", "expected a whole number"),
        ('{ kind = "tree", max_depth = true }', ".max_depth", "expected a whole number"),
        ('{ kind = "tree", max_depth = "None" }', ".max_depth", "{ none = true }"),
        ('{ kind = "tree", max_depth = 0 }', ".max_depth", "at least 1"),
        ('{ kind = "tree", l2 = nan }', ".l2", "finite"),
        ('{ kind = "tree", l2 = inf }', ".l2", "finite"),
        ('{ kind = "tree", columns = [1.5] }', ".columns.0", "expected text or a whole"),
        ('{ kind = "tree", grid = { l2 = 1 } }', ".grid.l2", "expected a list"),
        ('{ kind = "bag" }', ".learner", "required"),
        ('{ kind = "bag", learner = "tree", bootstrap = "row" }', ".bootstrap", 'mean "rows"'),
        ('{ kind = "boost", learner = { max_depth = 2 } }', ".learner.kind", 'needs a "kind"'),
        ('{ kind = "boost", learner = "tree", loss = "sqared" }', ".loss", 'mean "squared"'),
        ('{ kind = "stack", members = ["tree"], combiner = "nls" }', ".combiner", 'mean "nnls"'),
        ('{ kind = "stack", members = ["tree"], cv = { kind = "tim" } }', ".cv.kind", '"time"'),
        ('{ kind = "sklearn.Ridge", alpa = 1 }', ".alpa", 'Did you mean "alpha"'),
        ('{ kind = "sklearn.Ridge", alpha = "big" }', ".alpha", "big"),
        ('{ kind = "xgboost", max_dept = 2 }', ".max_dept", 'Did you mean "max_depth"'),
        ('{ kind = "xgboost", max_depth = "deep" }', ".max_depth", "deep"),
        ('{ kind = "lightgbm", num_leaves = "many" }', ".num_leaves", "many"),
        ('{ kind = "tree", l2 = { items = ["ab"] } }', ".l2.items", "[key, value] pair"),
        ('{ kind = "tree", l2 = { items = [[1, 2], [1, 3]] } }', ".l2.items", "twice"),
    ],
)
def test_a_mistake_in_a_member_is_placed_and_explained_on_reading(read, member, place, advice):
    with pytest.raises(cb.SpecError) as caught:
        read(f'{TASK}[ensemble]\nkind = "stack"\nmembers.m = {member}')
    assert f"spec.toml, ensemble.members.m{place}: " in str(caught.value)
    assert advice in caught.value.message


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("", 'add task = "regression"'),
        ("none = true", "add task"),
        ('task = "regresion"', 'Did you mean "regression"'),
        (TASK + "[ensembel]", 'Did you mean "ensemble"'),
        (TASK + "random_state = -1", "random_state: must be at least 0"),
        (TASK + "n_jobs = ", "not valid TOML"),
        (TASK.encode("utf-16"), "Save the file as UTF-8"),
    ],
)
def test_a_mistake_in_the_file_is_explained(read, content, advice):
    with pytest.raises(cb.SpecError, match=advice):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(cb.SpecError, match=r"absent\.toml: the file cannot be read"):
        cb.from_toml(tmp_path / "absent.toml")


def test_the_size_limit_is_one_million_bytes(read):
    assert read(TASK.ljust(1_000_000, "#")).learner is None
    with pytest.raises(cb.SpecError, match="1 MB"):
        read(TASK.ljust(1_000_001, "#"))
    with pytest.raises(cb.SpecError, match="1 MB"):
        cb.to_toml(cb.Regressor(cb.Select("tree", ["a" * 1_000_000])))


def test_sixteen_levels_are_allowed_and_seventeen_are_not(read):
    recipe = cb.learner("tree", max_depth=2)
    for _ in range(15):
        recipe = cb.Stack({"kind": recipe})
    text = cb.to_toml(cb.Regressor(recipe))
    assert read(text).learner == recipe
    with pytest.raises(cb.SpecError, match="16 levels"):
        cb.to_toml(cb.Regressor(cb.Bag(recipe)))
    with pytest.raises(cb.SpecError, match="16 levels"):
        read(text.replace("[ensemble", "[ensemble.learner") + '[ensemble]\nkind = "bag"')


@pytest.mark.parametrize(
    "text",
    [
        "ensemble = " + "[" * 100_000,
        "ensemble = " + "{ a = " * 100_000,
        "ensemble" + ".a" * 400_000 + " = 1",
        "ensemble = " + "{ items = [[1, " * 40 + "1" + "]] }" * 40,
    ],
    ids=["lists", "tables", "dotted key", "pairs"],
)
def test_any_kind_of_deep_nesting_is_refused(read, text):
    with pytest.raises(cb.SpecError, match="16 levels"):
        read(TASK + text)


def test_grids_are_counted_before_they_are_written_out(read):
    sizes = list(range(1, 501))
    trees = f'{{ kind = "tree", grid = {{ min_leaf = {sizes} }} }}'
    boosts = f'{{ kind = "boost", learner = {trees}, grid = {{ rounds = {sizes} }} }}'
    wide = f'{{ kind = "tree", grid = {{ min_leaf = {sizes}, max_depth = {sizes} }} }}'
    for members, limit in [(boosts, "100,000 recipes"), (wide, "the limit is 1,000")]:
        with pytest.raises(cb.SpecError, match=limit):
            read(f'{TASK}ensemble = {{ kind = "stack", members = {members} }}')
