"""Files and their text, beside the plain tools for each job."""

import base64
import contextlib
import os
import random
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench import BUILDS, Bench, beside_before, compare, expect, free_port, report, run, seconds, warm_up
from product import TANTIVY, Repository, Server

FILE_BYTES = 50_000
# Each PDF is taken this many times, so that starting up is not most of what is measured.
COPIES = 10


def write_files(source: Path, files: int) -> None:
    bytes_of = random.Random(1).randbytes
    for number in range(files):
        (source / f"CLM-{number // 25}").mkdir(parents=True, exist_ok=True)
        (source / f"CLM-{number // 25}/{number}.bin").write_bytes(bytes_of(FILE_BYTES))


def importing(bench: Bench) -> None:
    source, files = bench.scratch / "files", bench.sizes.files
    write_files(source, files)
    # Each run has a folder of its own, since deleting one would slow the next.
    names = (f"files-{number}" for number in range(2 * bench.sizes.runs))
    ours, baseline = bench.alternate(
        lambda: Repository(bench, next(names)).load(source, files),
        lambda: files / (seconds(lambda: run("cp", "-r", source, bench.scratch / next(names))) + seconds(os.sync)),
    )
    compare("Import 50 KB files; `cp -r` and `sync`", ours, baseline, "/s", least=0.5)
    for folder in bench.scratch.glob("files*"):
        shutil.rmtree(folder)


@contextlib.contextmanager
def nginx(bench: Bench) -> Iterator[str]:
    port, settings = free_port(), bench.scratch / "nginx.conf"
    paths = "".join(f"{kind}_temp_path nginx;" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    site = f"{paths} access_log off; sendfile on; server {{ listen 127.0.0.1:{port}; root .; }}"
    settings.write_text(f"daemon off; pid nginx.pid; error_log stderr; events {{}} http {{ {site} }}")
    with subprocess.Popen(["/usr/sbin/nginx", "-e", "stderr", "-p", bench.scratch, "-c", settings]) as process:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def downloading(bench: Bench) -> None:
    file, size = bench.scratch / "large.mp4", bench.sizes.download_mb << 20
    file.write_bytes(random.Random(1).randbytes(1 << 20) * bench.sizes.download_mb)
    repositories = [Repository(bench, f"large-{number}", program=program) for number, program in enumerate(BUILDS)]

    def megabytes_a_second(url: str, token: str) -> float:
        options = ["-sf", "--noproxy", "*", "-o", "/dev/null", "-w", "%{size_download} %{speed_download}"]
        got, speed = map(float, run("curl", *options, "--oauth2-bearer", token, url).split())
        expect(got == size, "download")
        return speed / 1e6

    with nginx(bench) as plain, contextlib.ExitStack() as running:
        sides = [partial(megabytes_a_second, f"{plain}/{file.name}", "none")]
        for repository in repositories:
            route = f"/v1/cases/X/documents/{repository.run('put', 'X', file)['id']}/content"
            server = running.enter_context(repository.serve())
            sides.append(partial(megabytes_a_second, server.url + route, server.token))
        warm_up(*sides)
        baseline, *rates = bench.alternate(*sides)
    compare("Download a large file; nginx", rates[0], baseline, " MB/s", least=0.8)
    beside_before(rates, " MB/s")
    file.unlink()
    for repository in repositories:
        shutil.rmtree(repository.folder)


def extracting(bench: Bench) -> None:
    source = bench.scratch / "pdfs"
    source.mkdir()
    originals = sorted(bench.documents.rglob("*.pdf")) * COPIES
    pdfs = [shutil.copyfile(pdf, source / f"{number}.pdf") for number, pdf in enumerate(originals)]
    expect(bool(pdfs), f"{bench.documents} holds no PDF")

    def ours() -> float:
        repository = Repository(bench, "text", TANTIVY)
        repository.load(source, len(pdfs), "--case", "X")
        took = seconds(lambda: repository.run("index", "wait"))
        failed = repository.run("search", "@text:(failed OR pending)", "--limit", 1)
        expect(failed is None, f"no text was extracted from {failed}")
        return len(pdfs) / took

    def read(pdf: Path) -> None:
        subprocess.run(["pdftotext", pdf, "-"], check=False, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def pdftotext() -> None:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(read, pdfs))

    rates = bench.alternate(ours, lambda: len(pdfs) / seconds(pdftotext))
    compare("Extract and index PDFs; `pdftotext` on all cores", rates[0], rates[1], "/s", least=0.8)


def write_mailbox(path: Path, megabytes: int) -> int:
    """Short messages with a recording attached, which no filter reads. It returns their number."""
    recording = base64.encodebytes(b"\0" + random.Random(1).randbytes(190_000)).decode()
    messages = (megabytes << 20) // len(recording) + 1
    with path.open("w") as file:
        for number in range(1, messages + 1):
            file.write(
                f"From desk Tue Mar  5 10:00:00 2024\nFrom: caller{number}@example.com\nSubject: Call {number}\n"
                "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nThe recording is attached.\n--b\n"
                f"Content-Type: audio/basic\nContent-Transfer-Encoding: base64\n\n{recording}--b--\n\n"
            )
    return messages


def reading_a_mailbox(bench: Bench) -> None:
    file, megabytes = bench.scratch / "Inbox", 2 * bench.sizes.download_mb
    messages = write_mailbox(file, megabytes)
    repository = Repository(bench, "mailbox", TANTIVY)
    repository.run("put", "X", file)
    with repository.serve() as server:
        took = seconds(lambda: repository.run("index", "wait"))
        threads = Path(f"/proc/{server.process}/task").iterdir()
        workers = [int(child) for thread in threads for child in (thread / "children").read_text().split()]
        worker_mb = max(Server(server.url, server.token, worker).memory_mb("VmHWM") for worker in workers)
        expect(repository.run("search", f"@from:caller{messages}@example.com") is not None, "the last message")
        report(f"Read and index a mailbox of {megabytes} MiB and {messages} messages", took, " s")
        report("Its worker's peak memory", worker_mb, " MB", most=256)
        report("The server's peak memory", server.memory_mb("VmHWM"), " MB")
    file.unlink()
    shutil.rmtree(repository.folder)
