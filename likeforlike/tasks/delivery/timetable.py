"""Which scheduled times a monitor has yet to report on."""

from datetime import UTC, datetime, timedelta
from itertools import takewhile

from cronsim import CronSim

from likeforlike.monitor import Monitor
from likeforlike.tasks import files
from likeforlike.tasks.delivery import archive
from likeforlike.tasks.reading.periods import DAY, Job

CURSOR = "reported-until"
MAX_CAUGHT_UP = 400
SECOND = timedelta(seconds=1)


def mark_done(monitor: Monitor, moment: datetime) -> None:
    files.write(archive.folder_of(monitor.slug), {CURSOR: moment.isoformat().encode()})


def start(monitor: Monitor) -> None:
    """Nights from before a monitor had a schedule were not missed."""
    cursor = archive.folder_of(monitor.slug) / CURSOR
    if not monitor.schedule:
        cursor.unlink(missing_ok=True)
    elif not cursor.exists():
        mark_done(monitor, datetime.now(UTC))


def due(monitor: Monitor, until: datetime) -> list[datetime]:
    """The times not yet reported on, in order."""
    cursor = archive.folder_of(monitor.slug) / CURSOR
    if not (monitor.schedule and cursor.exists()):
        return []
    return between(monitor, datetime.fromisoformat(cursor.read_text()) + SECOND, until + SECOND)[-MAX_CAUGHT_UP:]


def between(monitor: Monitor, start: datetime, end: datetime) -> list[datetime]:
    """The scheduled times, or else midnights. Of several that would read the same period, only the last."""
    schedule = CronSim(monitor.schedule.cron if monitor.schedule else "0 0 * * *", monitor.localise(start - SECOND))
    times = takewhile(lambda moment: moment < monitor.localise(end), schedule)
    return list({Job(monitor, moment).clock(monitor.current.last or DAY): moment for moment in times}.values())
