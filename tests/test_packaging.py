from importlib.metadata import distributions


def test_dgl_is_installed_and_removed_with_hmg():
    installed = next(each for each in distributions(name="hmg") if each.read_text("RECORD"))
    files = {str(file) for file in installed.files}
    assert "dgl/heterograph.py" in files and not any("graphbolt/" in file for file in files)
