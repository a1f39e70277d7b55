import shlex

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness_plugins.datasets.remedies import as_override

NAMES = st.text("aZ1e_.-+ ()[]{}:=,'\"\\$%/*é#", min_size=1, max_size=8).filter(lambda name: name == name.strip())


@settings(derandomize=True, max_examples=300, deadline=None)
@given(NAMES, NAMES)
@example("LapTime (s)", "text")
@example("yes", "True")
@example("2020", "1")
def test_a_suggested_setting_reads_back_as_meant(key, value):
    remedy = as_override("types", key, value)
    if remedy.startswith("`"):
        assert yaml.safe_load(remedy.split("`")[1]) == {"types": {key: value}}
    else:
        (argument,) = shlex.split(remedy)
        assert OverridesParser.create().parse_override(argument).value() == {key: value}


def test_usual_names_are_given_for_the_command_line():
    assert as_override("types", "zip", "text") == "data.types={zip:text}"
    assert as_override("types", "LapTime (s)", "text") == r"'data.types={LapTime\ \(s\):text}'"
