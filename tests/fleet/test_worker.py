import pytest

from benchgate.errors import InputError
from benchgate.fleet.worker import working_in


def test_a_worker_leaves_the_folder_s_files_alone_and_keeps_others_out(project, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", "")
    project.write(".gitignore", "build")
    project.commit()
    with working_in(project.folder):
        with pytest.raises(InputError, match="already runs"), working_in(project.folder):
            pass
        assert project.git("status", "--porcelain") == ""
