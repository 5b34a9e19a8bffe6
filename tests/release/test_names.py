"""What earlier releases offered is still there. These tests start no process."""

from release import interface


def test_commands_keep_their_arguments_and_flags():
    interface.check("commands", interface.commands())


def test_python_names_keep_their_parameters():
    interface.check("python", interface.python_names())


def test_flows_keep_their_entry_points_and_parameters():
    interface.check("flows", interface.flows())


def test_export_formats_keep_their_names(tmp_path):
    interface.check("exports", interface.exports(tmp_path))
