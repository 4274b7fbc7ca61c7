"""Writes a target's first inputs, and a dictionary of the words in its parsers: seeds.py TARGET CORPUS DICTIONARY"""

import base64
import gzip
import json
import re
import struct
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
RTF = rb"{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0\fcharset128 A;}}{\header top}\uc1 Gr\u252?\'df\par roof}"


def counted(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def parts(contents: dict[str, bytes | str]) -> bytes:
    """As `containers.rs` reads them."""
    encoded = [(name, text.encode() if isinstance(text, str) else text) for name, text in contents.items()]
    return b"\n--part--\n".join(name.encode() + b"\n" + content for name, content in encoded)


def link(kind: str, target: str) -> str:
    return f'<Relationships><Relationship Id="r1" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/></Relationships>'


def workbook() -> bytes:
    def text(*cells: str) -> str:
        return "".join(f'<c t="inlineStr"><is><t>{cell}</t></is></c>' for cell in cells)

    numbers = '<c s="2"><v>4217</v></c><c s="1"><v>45362.5</v></c><c t="b"><v>1</v></c><c><f>1+1</f><v>2.5</v></c>'
    header = text("case", "groups", "name", "no", "due", "paid") + '<c r="G1" t="str"><v>sum</v></c>'
    rows = f"<row>{header}</row><row>{text('A', 'legal', 'a')}{numbers}</row>"
    rows += '<row r="3"><c r="A3" t="s"><v>0</v></c><c r="C3" t="e"><v>#N/A</v></c></row>'
    merges = '<mergeCells><mergeCell ref="B2:B3"/></mergeCells>'
    formats = '<numFmts><numFmt numFmtId="164" formatCode="&quot;C&quot;000\\-00"/></numFmts>'
    styles = '<cellXfs><xf numFmtId="0"/><xf numFmtId="22"/><xf numFmtId="164"/></cellXfs>'
    sheets = '<sheets><sheet name="Rows" sheetId="1" r:id="r1"/></sheets>'
    return parts(
        {
            "_rels/.rels": link("officeDocument", "xl/workbook.xml"),
            "xl/_rels/workbook.xml.rels": link("worksheet", "sheet1.xml"),
            "xl/workbook.xml": f'<workbook xmlns:r="{RELATIONSHIPS}">{sheets}</workbook>',
            "xl/styles.xml": f"<styleSheet>{formats}{styles}</styleSheet>",
            "xl/sheet1.xml": f'<worksheet><dimension ref="A1:G3"/><sheetData>{rows}</sheetData>{merges}</worksheet>',
            "xl/sharedStrings.xml": '<sst uniqueCount="1"><si><t>B_x0041_</t></si></sst>',
        }
    )


def packaged(content: bytes) -> bytes:
    """A file as Windows' Packager wraps it."""
    return counted(b"\x02\0a.txt\0C:\\a.txt\0\0\0\x03\0" + counted(b"C:\\Temp\0") + counted(content))


def compressed_rtf() -> bytes:
    """Eight literals after each flag byte, and last a reference that marks the end."""
    text = RTF.ljust(-(-len(RTF) // 8) * 8)
    body = b"".join(b"\0" + text[at : at + 8] for at in range(0, len(text), 8))
    body += b"\x01" + struct.pack(">H", (207 + len(text)) << 4)
    checksum = zlib.crc32(body, 0xFFFFFFFF) ^ 0xFFFFFFFF
    return struct.pack("<II4sI", len(body) + 12, len(text), b"LZFu", checksum) + body


def query() -> Iterator[bytes]:
    queries = [
        'roof (fire OR hail) AND NOT draft -"water damage" "roof leak"~5 roo* *sicher*',
        "amount:>1,000.50 <500 amount:1000..2000 amount:[1 TO 2] size:>1MB amount:1000 to $2k x:*",
        'due:2024-03 due:"11 March 2024" created_at:today due:>=2024-03-31T18:30:00-07:00 due:3/4/2024 9:30 AM',
        "due:yesterday due:2024-Q1 modified_at:<30d due:2019..2024 due:March 2024",
        'attr."date of loss":2024 @case.title:hail @from:*@survey.example @hold:"Smith v Acme" @subject:roof',
        "type:(estimate OR invoice) folder:repairs/ case:CLM-2024* media_type:text/* @kind:pdf status:closed",
        "Müller invoices 保険 4111-1111 DE89 3704 0044 e-mail",
        "-name:natural",
    ]
    text = "2024-03-11T09:30:00+01:00\nRoof leak at Mueller's <b>, in-\nvoice 4111 1111 1111, 保険金 $1,000.50".encode()
    for dialect, typed in enumerate(queries):
        yield bytes([dialect % 2]) + typed.encode()
        yield bytes([dialect]) + typed.encode() + b"\xff" + text


def values() -> Iterator[bytes]:
    texts = [
        *["Mon, 11th March 2024 at 9:30:05.25 pm UTC+01:00", "03/04/24", "9999-12-31", "2024-03-11T09:30:00Z"],
        *["2026-11", "30d", "P7Y6M", "7 years 3 days", "PT1.5H", "-(€1.234,50)", "1,23,456.7", "1.25E+03", "１２"],
        *["CLM-2024-0001 [Straße]", "018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21", "v2.1.3", "admin", "version_added"],
        *["log:3:40:ab12", "s.AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA", "amount\x1fn\x1f12\x1f12\x1f2"],
        *["1-3, 7; 10–", "Entw&APw-rfe &- more", 'No Some("full")', "application/pdf; a=b", "ab/c.text|root|a.pdf"],
        *['legal, "a;b"\ncn=x,ou=y', "0.1,0.2,0.3,0.4", "/search?q=a%20b&sort=name", '[1,"a",true]', "'=1+1"],
    ]
    return (text.encode() for text in texts)


def stored() -> Iterator[bytes]:
    with zipfile.ZipFile(ROOT / "tests/fixtures/format-6.zip") as fixture:
        [name] = [name for name in fixture.namelist() if name.startswith("backup/records")]
        lines = fixture.read(name).splitlines()
    for line in lines:
        yield line
        if record := json.loads(line).get("record"):
            yield bytes([record["format"]]) + record["value"].encode()
            partition = bytes.fromhex(record["partition"]).replace(b"\0", b"\0\xff")
            yield partition + b"\0\x01" + bytes.fromhex(record["sort"])
    yield b'\x01{"filter":2,"fields":[["from","a"]],"page_ends":[2],"text":"roof"}'


def hbase() -> Iterator[bytes]:
    def part(data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + data

    def field(kind: int, number: int, value: bytes) -> bytes:
        return struct.pack(">Bh", kind, number) + value

    def message(kind: int, fields: bytes) -> bytes:
        return struct.pack(">HH", 0x8001, kind) + part(b"get") + bytes(4) + fields + b"\0"

    time = struct.pack(">q", 1_711_848_600_000)
    cell = field(11, 3, part(b"value")) + field(10, 4, time) + b"\0"
    yield message(2, field(12, 0, field(11, 1, part(b"key")) + field(15, 2, b"\x0c\0\0\0\x01" + cell) + b"\0"))
    yield message(2, field(2, 0, b"\x01") + field(13, 1, b"\x0b\x0b\0\0\0\x01" + part(b"a") + part(b"b")))
    yield message(2, field(14, 0, b"\x06\0\0\0\x01\0\x07") + field(4, 1, bytes(8)) + field(3, 2, b"\x01"))
    yield message(3, field(11, 1, part(b"TableNotFoundException\n\tat a")) + field(8, 2, b"\0\0\0\x01"))
    yield b"\x81" + bytes(8) + time + part(b"old") + bytes(16) + b"new"
    yield b"c" + time + part(b"documents") + part(b"hashcase\0\x01sort")
    yield part(b"case\0\xff\0\x01") + b"sort"


def manifest() -> Iterator[bytes]:
    rules = "groups,hold,retain_until,status,retain_after_close"
    texts = [
        'case,file,name,amount,due,created_at\nA,a.txt,"a ""b""\nc","1,234.50",13/04/2024,20090314\n',
        "Report\r\ncase;name;external_id;version;amount\r\nA;a;7;1;1.234,5\r\nA;b;7;2.1;€3\r\n",
        f'case,name,{rules},text\nA,a,"x;CN=a,OU=b",yes,12/31/2074,closed,7 years,a.txt\n',
        "þcaseþ\x14þfileþ\x14þfolderþ\nþAþ\x14þD:\\Export\\a.txtþ\x14þa®bþ\n",
        "\ufeffcase\tname\tcasestore_id\tattr.x\tsha256\nA\ta\t018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21\t'007\n",
        '{"case":"A","name":"a","groups":["x"],"hold":true,"attributes":{"n":1.5,"l":[1,"a"]}}\n{"case":1}\n',
    ]
    for options in [0, 2, 4, 0xF4]:
        for text in texts:
            yield bytes([options]) + text.encode()
        yield bytes([options | 1]) + workbook()
    yield b"\0" + texts[0].encode("utf-16")
    yield b"\0" + texts[3].encode("cp1252")


def mail() -> Iterator[bytes]:
    def attribute(number: int, data: bytes) -> bytes:
        return struct.pack("<BI", 1, number) + counted(data) + bytes(2)

    def tagged(tag: int, *content: bytes) -> bytes:
        return bytes([tag, 0x80]) + b"".join(content) + bytes(2)

    headers = b"From: A <a@example.com>\nTo: b@example.org\nSubject: Gr\xfc\nDate: Fri, 08 Mar 2024 14:20:00 +0000\n"
    bodies = [
        b"Content-Type: text/plain; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n\nK=F6ln",
        b'Content-Type: text/html\n\n<p>roof <img src="cid:1"><a href="https://example.com">a</a>',
        b"Content-Disposition: attachment; filename=a.txt\nContent-Transfer-Encoding: base64\n\ncm9vZg==\n-- footer",
        b"Content-Type: message/rfc822\n\n" + headers + b"\nbegin 644 a\nMroof",
    ]
    for body in bodies:
        yield b"a.eml\n" + headers + body
    yield b"a.eml\n" + b"\n--b\n".join([headers + b"Content-Type: multipart/mixed; boundary=b\n", *bodies]) + b"\n--b--"
    yield b"a.mbox\n" + 2 * (b"From MAILER-DAEMON Tue Mar  5 10:00:00 2024\n" + headers + b"\nFrom here\n")

    oid = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07"
    content = tagged(0x30, oid + b"\x01", tagged(0xA0, b"\x04\x04roof"))
    signed = tagged(0x30, oid + b"\x02", tagged(0xA0, tagged(0x30, b"\x02\x01\x01\x31\x00", content, b"\x31\x00")))
    yield b"a.txt.p7m\n" + signed
    yield b"a.p7m\n-----BEGIN PKCS7-----\n" + base64.b64encode(signed)
    smime = b"Content-Type: application/pkcs7-mime\nContent-Transfer-Encoding: base64\n\n"
    yield b"a.eml\n" + headers + smime + base64.b64encode(signed)

    named = struct.pack("<HH", 0x40, 0x8001) + bytes(16) + struct.pack("<I", 1) + counted(b"n\0a\0") + bytes(8)
    sent = struct.pack("<HHQ", 0x40, 0x39, 133_543_812_000_000_000)
    recipient = struct.pack("<IIHHI", 1, 1, 0x1F, 0x3001, 1) + counted(b"A\0b\0")
    for number, body in [(0x1009, compressed_rtf()), (0x1009, bytes(8) + b"MELA" + bytes(4) + RTF), (0x1013, b"<p>a")]:
        properties = struct.pack("<I", 3) + named + sent + struct.pack("<HHI", 0x102, number, 1) + counted(body)
        attributes = [(0x9007, struct.pack("<I", 1251)), (0x8004, b"roof"), (0x9003, properties), (0x9004, recipient)]
        attributes += [(0x9002, bytes(14)), (0x8010, b"A.TXT\0"), (0x800F, b"hail")]
        yield b"winmail.dat\n\x78\x9f\x3e\x22\x01\0" + b"".join(attribute(*each) for each in attributes)


def office() -> Iterator[bytes]:
    def biff(kind: int, data: bytes) -> bytes:
        return struct.pack("<HH", kind, len(data)) + data

    def atom(flags: int, kind: int, data: bytes) -> bytes:
        return struct.pack("<HH", flags, kind) + counted(data)

    attached = "__attach_version1.0_#00000000/__substg1.0_"
    yield b"a.msg\n" + parts(
        {
            "__properties_version1.0": bytes(32) + struct.pack("<HHIQHHIQ", 3, 0x3FDE, 0, 28595, 0x40, 0x39, 0, 2**57),
            "__substg1.0_001A001E": "IPM.Task",
            "__substg1.0_0037001F": "roof".encode("utf-16-le"),
            "__substg1.0_10090102": compressed_rtf(),
            "__recip_version1.0_#00000000/__substg1.0_3001001E": "A",
            f"{attached}3707001E": "a/b.msg",
            f"{attached}3701000D/__properties_version1.0": bytes(24),
            f"{attached}3701000D/__substg1.0_10130102": "<p>hail",
        }
    )
    yield b"a.bin\n" + parts({"\x01Ole10Native": packaged(b"roof")})
    yield b"a.bin\n" + parts({"CONTENTS": RTF})

    def start(kind: int) -> bytes:
        return biff(0x809, struct.pack("<HH", 0x600, kind) + bytes(12))

    head = start(5) + biff(0x22, b"\x01\0") + biff(0x41E, struct.pack("<HHB", 164, 5, 0) + b"0.00%")
    head += biff(0xE0, struct.pack("<HH", 0, 164) + bytes(16))
    head += biff(0x85, struct.pack("<IHBB", len(head) + 17, 0, 1, 0) + b"A") + biff(0xA, b"")
    sheet = start(0x10) + biff(0x203, struct.pack("<HHHd", 0, 0, 0, 0.25)) + biff(0xA, b"")
    yield b"a.xls\n" + parts({"Workbook": head + sheet, "MBD1/\x01Ole10Native": packaged(b"roof")})

    slides = atom(0xF, 0x3E8, atom(0xF, 0xFF0, atom(0, 0x3F3, bytes(20)) + atom(0, 0xFA8, b"roof")))
    embedded = atom(0, 0x1011, b"hail") + atom(0x10, 0x1011, struct.pack("<I", 4) + zlib.compress(b"hail"))
    yield b"a.ppt\n" + parts({"PowerPoint Document": slides + embedded})

    yield b"a.xlsx\n" + workbook()
    word = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    runs = "<w:r><w:t>roof</w:t><w:ptab/></w:r><w:del><w:r><w:delText>a&amp;b</w:delText></w:r></w:del>"
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    yield b"a.docx\n" + parts(
        {
            "[Content_Types].xml": f'<Types><Override PartName="/word/document.xml" ContentType="{kind}"/></Types>',
            "_rels/.rels": link("officeDocument", "word/document.xml"),
            "word/document.xml": f"<w:document {word}><w:body><w:p>{runs}</w:p></w:body></w:document>",
            "word/embeddings/a.rtf": RTF,
        }
    )
    cell = '<table:table-cell office:value="2.5"><text:p>roof<text:s/>&#233;</text:p></table:table-cell>'
    yield b"a.odt\n" + parts({"META-INF/manifest.xml": "<manifest/>", "content.xml": cell, "Pictures/a.rtf": RTF})
    yield b"a.zip\n" + parts({"a/b.txt": "roof", "c.json": '{"a":"\\u00fc"}'})


def files() -> Iterator[bytes]:
    def emf_record(kind: int, fields: dict[int, int], data: bytes) -> bytes:
        fields = {0: kind, 4: 100 + len(data), **fields}
        return b"".join(struct.pack("<I", fields.get(offset, 0)) for offset in range(0, 100, 4)) + data

    def wmf_record(kind: int, data: bytes) -> bytes:
        return struct.pack("<IH", 3 + len(data) // 2, kind) + data

    bitmap = struct.pack("<IiiHH", 40, 400, 20, 1, 8) + bytes(28)
    emf = emf_record(1, {40: int.from_bytes(b" EMF", "little")}, b"")
    emf += emf_record(84, {44: 2, 48: 100}, b"a\0b\0") + emf_record(83, {40: 9, 44: 4, 48: 100}, b"roof")
    emf += emf_record(81, {48: 100, 52: 40, 56: 140, 60: 4}, bitmap) + emf_record(14, {}, b"")
    wmf = b"\x01\0\x09\0\0\x03" + bytes(12) + wmf_record(0x521, b"\x04\0roof\x01\0\x01\0")
    wmf += wmf_record(0xA32, struct.pack("<4H", 2, 0, 4, 0) + b"hail") + wmf_record(0xF43, bytes(22) + bitmap)
    ole = struct.pack("<II", 0x501, 2) + counted(b"Package\0") + bytes(8) + packaged(b"roof")
    pictures = rf"{{\pict\wmetafile8 {wmf.hex()}}}{{\*\shppict{{\pict\dibitmap0 {bitmap.hex()}}}}}"
    yield b"a.emf\n" + emf
    yield b"a.wmf\n" + wmf
    yield b"a.wmf\n\xd7\xcd\xc6\x9a" + bytes(18) + wmf
    yield b"a.rtf\n" + RTF
    yield rf"a.rtf{chr(10)}{{\rtf1 {pictures}{{\object{{\*\objdata {ole.hex()}}}}}{{\pict\bin4 roof}}}}".encode()
    yield b'a.xml\n<?xml version="1.0"?><a b="c&amp;"><![CDATA[roof]]>&#233;<d/></a>'
    yield b'a.json\n{"name":"M\\u00fcller","n":[1]}'
    yield b'a.html\n<html><title>a</title><p>roof<img src="data:image/png;base64,cm9vZg==">'
    yield b"a.txt\n" + "roof\fhail".encode("utf-16")
    yield b"a.txt.gz\n" + gzip.compress(b"roof", mtime=0)
    yield b"a.pdf\n" + (ROOT / "infra/sample/CLM-2024-0001/repairs/roof/invoice.pdf").read_bytes()


EXTREMES = ["65535", "4294967295", "18446744073709551615", "1e308", "e-324", "9999-12-31", "ZZZZZZ", "İ", "\U0010ffff"]
FORMATS = "filters/src/formats"
# Each target's inputs, and the source of its parsers.
TARGETS: dict[str, tuple[Callable[[], Iterator[bytes]], list[str]]] = {
    "query": (query, ["repo-core/src/query/parse", "repo-core/src/query/compile", "repo-core/src/query/field.rs"]),
    "values": (values, ["repo-core/src/written", "repo-core/src/moment.rs", "repo-core/src/model/period.rs"]),
    "stored": (stored, ["repo-core/src/storage/keys.rs", "repo-core/src/model/audit.rs"]),
    "hbase": (hbase, ["storage-backends/src/hbase/failures.rs", "repo-core/src/storage/kv.rs"]),
    "manifest": (manifest, ["transfer/src/manifest", "repo-core/src/written"]),
    "mail": (mail, [f"{FORMATS}/mail", f"{FORMATS}/recognise.rs"]),
    "office": (office, [f"{FORMATS}/{name}" for name in ["office", "mail/msg.rs", "ole.rs", "open_document.rs"]]),
    "files": (files, [f"{FORMATS}/rtf", f"{FORMATS}/recognise.rs", f"{FORMATS}/pdf"]),
}


def dictionary(sources: list[str]) -> str:
    """The short strings and characters in the source, so that a new keyword is tried without being listed here."""
    words = {word.encode() for word in EXTREMES}
    for source in sources:
        path = ROOT / source
        for file in path.glob("*.rs") if path.is_dir() else [path]:
            code = file.read_text().partition("#[cfg(test)]")[0]
            for character, string in re.findall(r"'([^'\\])'|\"((?:[^\"\\]|\\.)*)\"", code):
                words.add((character or string).encode())
    short = sorted(word for word in words if 0 < len(word) <= 24 and b"\\" not in word)
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in short)


def main() -> None:
    target, corpus, words = sys.argv[1:]
    seeds, sources = TARGETS[target]
    Path(corpus).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        Path(corpus, f"seed-{number}").write_bytes(seed)
    Path(words).write_text(dictionary(sources))


if __name__ == "__main__":
    main()
