import attrs
import numpy as np
import pytest
from sklearn.linear_model import Ridge

import combinator as cb


def stack(depth=2):
    members = {"t": cb.learner("tree", max_depth=depth, columns=["a"]), "r": Ridge(alpha=2.0)}
    return cb.Stack(members, combiner="nnls")


def test_a_recipe_cannot_be_changed_at_any_level():
    recipe = stack()
    for part, name in [(recipe, "cv"), (recipe.members["r"], "alpha")]:
        with pytest.raises(attrs.exceptions.FrozenInstanceError):
            setattr(part, name, 3)
    with pytest.raises(TypeError):
        recipe.members["new"] = cb.learner("tree")


def test_a_recipe_keeps_no_link_to_what_it_was_made_from():
    ridge, columns = Ridge(alpha=2.0), ["a"]
    members = {"t": cb.learner("tree", max_depth=2, columns=columns), "r": ridge}
    recipe = cb.Stack(members, combiner="nnls")
    ridge.alpha = 9.0
    columns.append("b")
    members.clear()
    assert recipe == stack()


def test_recipes_compare_and_hash_by_value():
    assert len({stack(2), stack(np.int64(2)), stack(3)}) == 2
    assert cb.Bag("tree") == cb.learner("bag", learner=cb.learner("tree"), fraction=1)


def test_a_printed_recipe_shows_its_parts():
    for part in ("Stack(", "max_depth=2", "sklearn.Ridge(alpha=2.0)", "('a',)"):
        assert part in repr(stack())


def test_replace_checks_and_leaves_the_original():
    recipe = stack()
    assert (recipe.replace(cv=3).cv, recipe.cv) == (3, "auto")
    with pytest.raises(cb.SpecError, match='Did you mean "combiner"'):
        recipe.replace(combinr="mean")


def test_a_parameter_path_reaches_through_members_and_selections():
    model = cb.Regressor(stack()).set_params(learner__members__t__max_depth=3)
    assert model.learner == stack(3)
    with pytest.raises(cb.SpecError, match='no member "tt"'):
        model.set_params(learner__members__tt__max_depth=3)


def test_listed_members_are_named_by_kind():
    assert list(cb.Stack(["tree", "linear", "tree"]).members) == ["tree", "linear", "tree_2"]


@pytest.mark.parametrize("name", ["ensemble", "a__b", "", 3])
def test_a_name_that_would_be_ambiguous_is_refused(name):
    with pytest.raises(cb.SpecError, match="name"):
        cb.Stack({name: "tree"})
