import errno
import os
import subprocess
import sys

import pytest

from bird.atomic import atomic_write, check_output


@pytest.fixture
def old(tmp_path):
    (tmp_path / "out").write_text("old")
    return tmp_path / "out"


def test_a_replaced_file_keeps_its_permissions_and_its_links(old):
    old.chmod(0o600)
    link = old.with_name("link")
    link.symlink_to(old)
    with atomic_write(link) as file:
        file.write(b"new")
    assert (old.read_text(), old.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


def test_a_full_disk_leaves_the_old_file_and_nothing_else(old, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*out"), atomic_write(old) as file:
        file.write(b"new")
    assert [path.read_text() for path in old.parent.iterdir()] == ["old"]


def test_a_kill_leaves_the_old_file(old):
    script = (
        "import os, sys, bird.atomic\n"
        "with bird.atomic.atomic_write(sys.argv[1]) as file:\n"
        "    file.write(b'new'); file.flush(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, old]).returncode == -9
    assert old.read_text() == "old"


def test_an_output_may_not_be_an_input_under_any_name(old):
    os.link(old, old.with_name("twin"))
    for output, source in [(old, old), (old.with_name("twin"), old), (old.with_name("part"), old.parent)]:
        with pytest.raises(ValueError, match="would change the input"):
            check_output(output, source)
    with pytest.raises(ValueError, match="does not exist"):
        check_output(old.parent / "absent" / "out")
    check_output(old.with_name("other"), old)
