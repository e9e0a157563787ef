"""The findings as HTML, PDF, JSON and CSV."""

import json
import logging
import sys
from collections.abc import Collection
from contextlib import redirect_stdout
from io import StringIO

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from markupsafe import Markup

from likeforlike import formats
from likeforlike.errors import SettingsError, SystemFault, suggestion
from likeforlike.results import Findings
from likeforlike.tasks.pages import tables
from likeforlike.tasks.pages.layout import layout

FILE_NAMES = {"html": "report.html", "pdf": "report.pdf", "json": "diagnosis.json"}
FULL_TABLES = ("features", "segments")
INSTALL_PANGO = (
    "The PDF needs Pango: run `apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-liberation`, "
    "or on macOS `brew install pango`. Or leave it out with --format html,json."
)

_environment = Environment(
    loader=PackageLoader("likeforlike"),
    autoescape=lambda name: not (name or "").endswith(".txt"),
    bytecode_cache=FileSystemBytecodeCache(),  # compiling the templates costs more than filling them
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters.update(
    {name: getattr(formats, name) for name in ("number", "short", "beside", "percent", "clip", "capital", "one_line")},
    rows=formats.count,
)


def template(name: str, /, **values: object) -> str:
    return _environment.get_template(name).render(values)


def html(found: Findings) -> str:
    return template("report.html", **layout(found))


def embedded(found: Findings) -> str:
    """The report in a frame, so that its styles stay out of a notebook's."""
    frame = Markup(
        '<iframe title="likeforlike report" sandbox srcdoc="{}" style="width:100%;height:46rem;border:0"></iframe>'
    )
    return str(frame.format(html(found)))


def _pass_on_interruptions(record: logging.LogRecord) -> bool:
    """WeasyPrint logs and swallows whatever stops it drawing a chart, even Ctrl-C, and leaves the chart out."""
    error = sys.exception()
    if error and (isinstance(error, MemoryError) or not isinstance(error, Exception)):
        raise error
    return True


def pdf(page: str) -> bytes:
    try:
        with redirect_stdout(StringIO()):  # it prints a page of advice before it raises
            from weasyprint import HTML, URLFetcher
    except OSError as error:
        raise SystemFault(INSTALL_PANGO) from error
    for library in ("weasyprint", "fontTools"):
        logging.getLogger(library).setLevel(logging.ERROR)
    logging.getLogger("weasyprint").addFilter(_pass_on_interruptions)
    fetcher = URLFetcher(allowed_protocols={"data"})
    return bytes(HTML(string=page, url_fetcher=fetcher).write_pdf(pdf_variant="pdf/a-3b"))


def check_formats(kinds: Collection[str]) -> None:
    for kind in kinds:
        if kind not in FILE_NAMES:
            raise SettingsError(f"{kind!r} is not a report format. {suggestion(kind, FILE_NAMES)}")


def document(found: Findings, kind: str) -> bytes:
    check_formats([kind])
    if kind == "json":
        return json.dumps(found.to_dict(), indent=1, allow_nan=False).encode()
    return html(found).encode() if kind == "html" else pdf(html(found))


def render(found: Findings, kinds: Collection[str] = FILE_NAMES) -> dict[str, bytes]:
    """Every file of a report, by name."""
    frames, wanted = (
        tables.frames(found),
        [*FULL_TABLES, *(export.file_name.removesuffix(".csv") for export in found.exports)],
    )
    documents = {FILE_NAMES[kind]: document(found, kind) for kind in kinds}
    return documents | {f"{name}.csv": tables.as_csv(frames[name]) for name in wanted if len(frames[name])}
