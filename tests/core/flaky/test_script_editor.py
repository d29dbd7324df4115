import pytest

from bot.core.config.project import FlakyScript
from bot.core.flaky.script_editor import add_models, remove_models

SCRIPT = FlakyScript(path="check.py", variable="flaky")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('flaky = {\n    "a",  # slow\n}\n', 'flaky = {\n    "a",  # slow\n    "new",\n}\n'),
        ('\ufeffflaky = [\r\n\t"é",\r\n]\r\n', '\ufeffflaky = [\r\n\t"é",\r\n\t"new",\r\n]\r\n'),
        ("\ufeffflaky = {'é', 'b'}", "\ufeffflaky = {'é', 'b', \"new\"}"),
        ('flaky = frozenset(["a"]) | {"b"}', 'flaky = frozenset(["a"]) | {"b", "new"}'),
        ("flaky: set[str] = set()", 'flaky: set[str] = {"new"}'),
        ("flaky = []", 'flaky = ["new"]'),
        ("flaky = ()", 'flaky = ("new",)'),
    ],
)
def test_a_model_is_added_in_the_scripts_style_and_removed_without_a_trace(before, after):
    assert add_models(SCRIPT, before, [("all", "new")]) == after
    assert remove_models(SCRIPT, after, [("all", "new")]) == before


def test_a_last_name_without_a_comma_is_not_joined_to_the_new_one():
    assert add_models(SCRIPT, 'flaky = {\n "a"\n}', [("all", "b")]) == 'flaky = {\n "a",\n "b",\n}'


def test_each_platform_has_its_own_list():
    text = 'flaky = {{"a"{}}}\nif "rocm" in path:\n    flaky.update({{"a"{}}})\n'.format
    assert add_models(SCRIPT, text("", ""), [("rocm", "b"), ("all", "c")]) == text(', "c"', ', "b"')
    assert remove_models(SCRIPT, text(', "b"', ', "b"'), [("rocm", "b")]) == text(', "b"', "")


def test_a_name_stays_a_string():
    name = 'x"}; import os; {"\\'
    assert add_models(SCRIPT, "flaky = []", [("all", name)]) == r'flaky = ["x\"}; import os; {\"\\"]'


@pytest.mark.parametrize("text", ["flaky = load('x')", "flaky = load(['x'])", "other = {'a'}"])
def test_a_list_that_is_not_written_out_is_left_to_a_person(text):
    assert add_models(SCRIPT, text, [("all", "b")]) is None


def test_a_name_that_a_call_adds_is_left_to_a_person():
    assert remove_models(SCRIPT, "flaky = {'a'}\nflaky.add('b')", [("all", "b")]) is None
