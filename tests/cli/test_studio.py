import socket


def test_studio_rejects_port_in_use(command):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        _, port = listener.getsockname()
        assert "--port" in command.run_expecting_error("studio", "--port", port, "--no-browser")


def test_studio_rejects_missing_model(command):
    assert "no such file" in command.run_expecting_error("studio", "missing-model", "--port", 0, "--no-browser")


def test_export_requires_force_to_overwrite(command, tmp_path):
    page_path = tmp_path / "page.html"
    page_path.write_text("existing content")
    assert "--force" in command.run_expecting_error("export", "life-mlp", "--html", page_path)

    command("export", "life-mlp", "--html", page_path, "--force")
    assert page_path.read_text("utf-8").startswith("<!doctype html>")


def test_export_rejects_bits_model(command):
    assert "got a 'bits' model" in command.run_expecting_error("export", "bits-ours", "--html", "page.html")
