"""The pages behind nginx, which speaks HTTPS to the browser and HTTP to the server."""

import os
import socket
import ssl
import subprocess

import pytest
from playwright.sync_api import expect
from steps import add_note, fetch_as_outsider, file, follow, press, share

CONFIGURATION = """
daemon off;
user {user} {group};
error_log stderr notice;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  proxy_request_buffering off;
  proxy_buffering off;
  client_body_temp_path body;
  proxy_temp_path proxy;
  fastcgi_temp_path fastcgi;
  scgi_temp_path scgi;
  uwsgi_temp_path uwsgi;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate certificate.pem;
    ssl_certificate_key key.pem;
    location / {{
      proxy_pass {server};
      proxy_set_header X-Forwarded-Host $http_host;
      proxy_set_header X-Forwarded-Proto https;
    }}
  }}
}}
"""


@pytest.fixture
def proxy(office, tmp_path):
    """Its address. Its certificate is in `tmp_path`."""
    nginx = os.environ.get("CASESTORE_NGINX")
    assert nginx, "nginx is not installed; run this with infra/test"
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out certificate.pem -subj /CN=proxy"
    subprocess.run([*certify.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    configuration = CONFIGURATION.format(port=port, server=office.url, user=tmp_path.owner(), group=tmp_path.group())
    (tmp_path / "nginx.conf").write_text(configuration)
    command = [nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("start worker processes" in line for line in process.stderr), "nginx did not start"
        yield f"https://127.0.0.1:{port}"
        process.terminate()


def test_a_session_is_secure_and_forms_uploads_and_links_work(visit, proxy, tmp_path):
    page = visit(base_url=proxy, ignore_https_errors=True)
    [session] = [cookie for cookie in page.context.cookies() if "session" in cookie["name"]]
    assert session["secure"] and session["httpOnly"]

    page.goto("/cases/2024%2FCV%2F17")
    press(page, "Create the case")
    page.get_by_label("Upload files").set_input_files(file("letter.txt", b"Dear counsel"))
    follow(page, "letter.txt")
    add_note(page, "Sent today")
    expect(page.locator(".note p")).to_have_text(["Sent today"])
    link = share(page, "Counsel")
    assert link.startswith(f"{proxy}/shared/")
    tls = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
    assert fetch_as_outsider(link, tls) == (200, b"Dear counsel")

    press(page, "Sign out")
    expect(page).to_have_url(f"{proxy}/sign-in")
    assert session["name"] not in [cookie["name"] for cookie in page.context.cookies()]
