"""Page images, beside Poppler and a plain download, and the web page of a large case."""

import csv
import http.client
import random
import shutil
import statistics
import subprocess
import urllib.parse
import zlib
from functools import partial
from pathlib import Path

from bench import Bench, compare, expect, report, seconds
from product import TANTIVY, Repository, Server

WIDTH = 1200
# What the worker asks of it, in filters/src/formats/pages/pdf.rs.
PDFTOPPM = f"pdftoppm -f 1 -l 1 -cropbox -jpeg -jpegopt quality=85 -scale-to-y -1 -scale-to-x {WIDTH}".split()
PAGES_A_PICTURE = 10
SMALL_CASE = 25
WORDS = (
    "the of and to in was a on with by roof water damage claim policy insured estimate repair inspection kitchen "
    "ceiling contractor invoice deductible coverage storm gutter replaced reported observed amount 12,480.50 2024"
)


def pdf_stream(entries: str, data: bytes) -> bytes:
    packed = zlib.compress(data)
    return f"<<{entries}/Filter/FlateDecode/Length {len(packed)}>>stream\n".encode() + packed + b"\nendstream"


def pdf_picture(chance: random.Random) -> bytes:
    """Shades with grain, which compress about as badly as a photo."""
    width, height = 320, 200
    grain = chance.randbytes(width * height)
    shades = ((at % width + at // width) // 3 + byte % 8 for at, byte in enumerate(grain))
    pixels = b"".join(bytes((shade, shade + 30, 220 - shade)) for shade in shades)
    return pdf_stream(f"/Subtype/Image/Width {width}/Height {height}/ColorSpace/DeviceRGB/BitsPerComponent 8", pixels)


def write_pdf(path: Path, pages: int) -> None:
    """A report of full pages of text. The first has a picture, as does every tenth after it."""
    chance = random.Random(1)
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]

    def add(body: bytes) -> str:
        objects.append(body)
        return f"{len(objects)} 0 R"

    kids, words = [], WORDS.split()
    for page in range(pages):
        has_picture = page % PAGES_A_PICTURE == 0
        lines = "".join(f"({' '.join(chance.choices(words, k=13))})'" for _ in range(32 if has_picture else 54))
        content, resources = f"BT /F 10 Tf 13 TL 60 790 Td {lines} ET", "/Font<</F 3 0 R>>"
        if has_picture:
            content += " 464 0 0 290 60 60 cm /P Do"
            resources += f"/XObject<</P {add(pdf_picture(chance))}>>"
        contents = add(pdf_stream("", content.encode()))
        entries = f"/Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<<{resources}>>/Contents {contents}"
        kids.append(add(f"<<{entries}>>".encode()))
    objects[1] = f"<</Type/Pages/Count {pages}/Kids[{' '.join(kids)}]>>".encode()

    file, size = bytearray(b"%PDF-1.4\n"), len(objects) + 1
    table = b"xref\n0 %d\n0000000000 65535 f \n" % size
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    path.write_bytes(file + table + b"trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (size, len(file)))


def write_cases(path: Path, sizes: dict[str, int]) -> None:
    chance = random.Random(1)
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["case", "name", "folder", "type", "status", "amount", "adjuster", "policy", "loss_date"])
        for case, documents in sizes.items():
            for number in range(documents):
                kind = chance.choice(["letter", "estimate", "invoice", "photo", "report"])
                place = [case, f"{kind}-{number}.pdf", f"{kind}s/{chance.randrange(2020, 2025)}"]
                facts = [kind, "new", chance.randrange(10_000), f"desk{number % 20}", "HO-1", "2024-03-01"]
                rows.writerow(place + facts)


def send(server: Server, path: str, headers: dict[str, str], form: str = "") -> tuple[http.client.HTTPResponse, bytes]:
    """It follows no redirect."""
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
    connection.request("POST" if form else "GET", path, form or None, headers)
    response = connection.getresponse()
    body = response.read()
    connection.close()
    return response, body


def get(server: Server, path: str, headers: dict[str, str]) -> bytes:
    response, body = send(server, path, headers)
    expect(response.status == 200, f"{path}: {response.status} {body[:500]!r}")
    return body


def sign_in(server: Server) -> dict[str, str]:
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Origin": server.url}
    response, _ = send(server, "/sign-in", headers, urllib.parse.urlencode({"token": server.token}))
    cookies = [cookie.split(";")[0] for cookie in response.headers.get_all("Set-Cookie", [])]
    expect(any(cookie.startswith("casestore_session=") for cookie in cookies), f"sign-in: {response.status}")
    return {"Cookie": "; ".join(cookies)}


def mean_ms(bench: Bench, server: Server, path: str, headers: dict[str, str]) -> float:
    """For one client, who asks again as soon as it has the answer."""
    file = bench.scratch / "in-turn"
    file.write_text(f"{path}\t\n")
    options = [option for name, value in headers.items() for option in ["-H", f"{name}: {value}"]]
    return 1000 / bench.wrk_script("in_turn.lua", 1, *options, server.url, "--", file)


def drawing(bench: Bench) -> None:
    pdf, jpeg, pages = bench.scratch / "report.pdf", bench.scratch / "page.jpg", bench.sizes.pdf_pages
    write_pdf(pdf, pages)
    repository = Repository(bench, "pages", TANTIVY)
    bearer = {"Authorization": f"Bearer {repository.token}"}

    def store(file: Path) -> str:
        return f"/v1/cases/X/documents/{repository.run('put', 'X', file)['id']}"

    def new_first_pages(documents: int) -> list[str]:
        paths = [f"{store(pdf)}/pages/1?width={WIDTH}" for _ in range(documents)]
        repository.run("index", "wait")
        expect(repository.run("search", "@text:(failed OR pending)") is None, "the PDF's text was not extracted")
        return paths

    def pdftoppm() -> bytes:
        return subprocess.run([*PDFTOPPM, pdf], check=True, capture_output=True).stdout

    with repository.serve() as server:
        # This one starts the worker.
        (drawn,) = new_first_pages(1)
        jpeg.write_bytes(get(server, drawn, bearer))
        expect(jpeg.read_bytes() == pdftoppm(), "the two sides draw different images")
        download = f"{store(jpeg)}/content"
        draws = bench.sizes.draws
        undrawn = new_first_pages(bench.sizes.runs * draws)
        server.settle()

        def first_page() -> bytes:
            return get(server, undrawn.pop(), bearer)

        ours, baseline = bench.alternate(
            lambda: 1000 * statistics.median(seconds(first_page) for _ in range(draws)),
            lambda: 1000 * statistics.median(seconds(pdftoppm) for _ in range(draws)),
        )
        work = f"The first page of a {pages}-page PDF of {pdf.stat().st_size / 1e6:.1f} MB; `pdftoppm`"
        compare(work, ours, baseline, " ms", most=1.5)

        expect(get(server, drawn, bearer) == get(server, download, bearer), "the page and the download differ")
        ours, baseline = bench.alternate(
            lambda: mean_ms(bench, server, drawn, bearer),
            lambda: mean_ms(bench, server, download, bearer),
        )
        compare(f"A cached page of {jpeg.stat().st_size // 1000} KB; a download", ours, baseline, " ms", most=2)
    shutil.rmtree(repository.folder)


def opening_a_case(bench: Bench) -> None:
    manifest, large = bench.scratch / "two-cases.csv", bench.sizes.large_case
    write_cases(manifest, {"LARGE": large, "SMALL": SMALL_CASE})
    repository = Repository(bench, "two-cases")
    repository.load(manifest, large + SMALL_CASE)
    totals = {
        "/cases/LARGE": "Count them all",
        "/cases/SMALL": f">{SMALL_CASE} documents in this case",
        "/cases/LARGE?counted=whole": f">{large:,} documents in this case",
    }
    with repository.serve() as server:
        server.settle()
        cookie = sign_in(server)
        for path, total in totals.items():
            expect(total in get(server, path, cookie).decode(), f"{path} lacks {total!r}")
        ours, baseline, whole = bench.alternate(*(partial(mean_ms, bench, server, path, cookie) for path in totals))
    compare(f"The web page of a case of {large:,} documents; of {SMALL_CASE}", ours, baseline, " ms", most=5)
    report("Its whole counts, which a script fetches afterwards", whole, " ms")
    shutil.rmtree(repository.folder)


def showing(bench: Bench) -> None:
    drawing(bench)
    opening_a_case(bench)
