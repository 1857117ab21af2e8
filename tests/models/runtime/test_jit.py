import shutil
import subprocess
import sys
from pathlib import Path

import trustgraph as tg


def test_kernel_logs_compilation_and_needs_no_writable_directory(tmp_path):
    package_directory = tmp_path / "trustgraph"
    shutil.copytree(Path(tg.__file__).parent, package_directory, ignore=shutil.ignore_patterns("__pycache__"))
    (package_directory / "models" / "runtime" / "__pycache__").touch()  # a file at this path blocks even root
    code = (
        "import logging; logging.basicConfig(level='INFO'); from trustgraph.models.runtime import jit;"
        "print(jit.round_to_9_decimals(0.5), jit.__file__)"
    )

    def count_compilations(cache_directory):
        env = {"XDG_CACHE_HOME": str(cache_directory), "HOME": str(cache_directory)}
        process = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert process.stdout.startswith(f"0.5 {package_directory}"), process.stderr
        return process.stderr.count("Compiling kernels")

    assert count_compilations(package_directory / "errors.py" / "nowhere") == 1
    assert [count_compilations(tmp_path / "cache") for _ in range(2)] == [1, 0]


def test_cached_kernel_is_recompiled_only_after_a_dependency_changes(tmp_path):
    header = "from trustgraph.models.runtime.jit import kernel\n"
    (tmp_path / "outer.py").write_text(f"{header}from middle import middle\n@kernel\ndef outer(): return middle()")
    (tmp_path / "middle.py").write_text(f"{header}from inner import inner\n@kernel\ndef middle(): return inner()")

    def run_outer(constant, expression):
        (tmp_path / "constants.py").write_text(f"VALUE = {constant}")
        source = f"{header}from constants import VALUE\n@kernel\ndef inner(): return {expression}"
        (tmp_path / "inner.py").write_text(source)
        code = "from outer import outer; print(outer(), len(outer.stats.cache_hits))"
        output = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, text=True)
        return tuple(map(int, output.split()))  # the result, and the number of cache hits

    assert run_outer(1, "VALUE") == (1, 0)
    assert run_outer(1, "VALUE") == (1, 1)
    assert run_outer(1, "VALUE + 1") == (2, 0)
    assert run_outer(5, "VALUE + 1") == (6, 0)
