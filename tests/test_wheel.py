import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_wheel_contains_every_module_and_query_but_no_jar(tmp_path):
    source_directory = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")
    )
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source_directory], check=True
    )
    (wheel_file,) = tmp_path.glob("*.whl")
    packaged_files = {name for name in zipfile.ZipFile(wheel_file).namelist() if name.startswith("trustgraph/")}
    expected_files = {
        path.relative_to(source_directory).as_posix()
        for name in ("trustgraph", "cypher")
        for path in (source_directory / name).rglob("*.*")
    }
    assert packaged_files == {
        name if name.startswith("trustgraph/") else f"trustgraph/{name}" for name in expected_files
    }
    assert not any(name.endswith(".jar") for name in packaged_files)
