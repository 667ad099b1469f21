import stat
from zipfile import ZipFile

from grader.cli import main
from grader.services.service_paths import ServicePaths
from tests.support import LAB
from tests.web.support import build_source


def run_backup(service, output_path):
    course_directory, data_directory, _ = service.paths
    arguments = [str(data_directory), "--course", str(course_directory), "--out", str(output_path)]
    return main(["backup", *arguments])


def test_backup_of_a_running_service_restores_it(service, tmp_path):
    student = service.add_user("Ash Sample")
    student.submit_source(build_source())
    overrides_path = service.paths.data_directory / LAB / "overrides.yaml"
    overrides_path.parent.mkdir(exist_ok=True)
    overrides_path.write_text("overrides: [{student: ash, bonus: 1, reason: Found a slip.}]")
    assert run_backup(service, tmp_path / "backup.zip") == 0
    assert stat.S_IMODE((tmp_path / "backup.zip").stat().st_mode) == 0o600

    with ZipFile(tmp_path / "backup.zip") as archive:
        archive.extractall(tmp_path / "restored")
    paths = service.paths.course_directory, tmp_path / "restored"
    service.paths = ServicePaths(*paths)
    service.restart()
    assert service.get_scores() == {"ash": 7}
    assert service.reconnect(student).get("/").status_code == 200


def test_backup_replaces_no_file(service, tmp_path):
    (tmp_path / "backup.zip").write_text("earlier")
    assert run_backup(service, tmp_path / "backup.zip") != 0
    assert (tmp_path / "backup.zip").read_text() == "earlier"
