"""Map the user's columns to internal names, and say why each row is or is not scored."""

from dataclasses import dataclass

from likeforlike import sql
from likeforlike.errors import DataError, SettingsError
from likeforlike.formats import count
from likeforlike.limits import HUGE
from likeforlike.stats.metrics import METRICS
from likeforlike.tasks import classes
from likeforlike.tasks.classes import UNREADABLE, Classes, Labelled
from likeforlike.tasks.database import Database
from likeforlike.tasks.periods import Job, moment_sql
from likeforlike.tasks.schema import Schema
from likeforlike.tasks.sources import NUMBER, Table

# A row's status is its first fault, counted from 1. The last four leave a prediction that awaits its outcome.
FAULTS = {
    "weight missing": "weight is null",
    "weight NaN or infinite": f"not abs(weight) < {HUGE}",
    "weight zero or negative": f"weight < {1 / HUGE}",
    "exposure missing": "exposure is null",
    "exposure NaN or infinite": f"not abs(exposure) < {HUGE}",
    "exposure zero or negative": f"exposure < {1 / HUGE}",
    "prediction missing": "raw_p is null or raw_d is null",
    "prediction NaN or infinite": f"not abs(raw_p) < {HUGE}",
    "prediction out of range": "not ({prediction_in_range})",
    "outcome out of range": f"abs(raw_y) < {HUGE} and not ({{outcome_in_range}})",
    "younger than the horizon": "immature",
    "outcome not yet known": "not_yet_known",
    "outcome missing": "raw_y is null",
    "outcome NaN or infinite": f"not abs(raw_y) < {HUGE}",
}
STATUS = {reason: place for place, reason in enumerate(FAULTS, 1)}
FIRST_PENDING = STATUS["younger than the horizon"]


@dataclass(frozen=True)
class Mapper:
    db: Database
    job: Job
    tables: tuple[Table, Table]  # each period's rows
    outcomes: Table | None

    def create(self, schema: Schema) -> Classes | None:
        """Create log_rows, which every later query reads."""
        late = self.outcomes and self._late_outcomes(self.outcomes)
        tables = [self._joined(table, late) if late else table for table in self.tables]
        found, columns = self._outcomes_and_predictions(tables)
        selects = [
            sql.render(
                "mapped_rows",
                relation=table.relation,
                is_current=bool(place),
                features=[feature.read_from(table) for feature in schema.features],
                faults=[condition.format(**self._ranges()) for condition in FAULTS.values()],
                **columns[place],
                **self._roles(table),
            )
            for place, table in enumerate(tables)
        ]
        self.db.rows(f"create view log_rows as ({selects[0]}) union all ({selects[1]})")
        return found

    def _late_outcomes(self, table: Table) -> str:
        monitor = self.job.monitor
        key = table.require((monitor.outcomes and monitor.outcomes.id) or monitor.columns.id or "", "outcomes.id")
        known_at = table.find(monitor.columns.known_at)
        query = sql.render(
            "late_outcomes",
            relation=table.relation,
            id=table.label_of(key),
            outcome=table.find(monitor.columns.outcome),
            known_at=sql.name(known_at) if known_at else "null::timestamp",
            not_yet_known=self._not_yet_known(table),
        )
        late = self.db.keep(query, copy=True)
        if contested := self.db.value(f"select count(*) from {late} where contested"):
            raise DataError(
                f"{table.label} gives different outcomes for each of {count(contested, 'id')}. "
                "Keep one for each, or set columns.known_at so that the latest counts."
            )
        return late

    def _joined(self, table: Table, late: str) -> Table:
        """The period's rows, with a late outcome in place of the log's own wherever there is one."""
        columns, late_types = self.job.monitor.columns, self.db.types(late)
        key = table.find(columns.id)
        if not key:
            return table
        replaced = {}
        for name, part in ((columns.outcome, "outcome"), (columns.known_at, "known_at")):
            if name and (own := table.find(name)):
                # Classes are compared as text, so that 1 in one table can be "yes" in the other.
                cast = "::varchar" if part == "outcome" and self.job.monitor.task != "regression" else ""
                cast = cast if table.types[own] != late_types[part] else ""
                replaced[own] = f"case when late.id is null then log.{sql.name(own)}{cast} else late.{part}{cast} end"
            elif name:
                replaced[name] = f"late.{part}"
        cells = {name: f"log.{sql.name(name)}" for name in table.types} | replaced
        selected = ", ".join(f"{cell} as {sql.name(name)}" for name, cell in cells.items())
        relation = self.db.keep(
            (
                f"select {selected} from {table.relation} as log left join {late} as late on late.id = "
                f"{table.label_of(key, 'log.')}"
            ),
            copy=True,
        )
        return Table(table.label, relation, self.db.types(relation), True)

    def _outcomes_and_predictions(self, tables: list[Table]) -> tuple[Classes | None, list[dict[str, str]]]:
        monitor, columns = self.job.monitor, self.job.monitor.columns
        if monitor.task == "regression":
            return None, [
                {
                    "y": self._number(table, "outcome", "null"),
                    "p": self._number(table, "prediction"),
                    "decision": "0",
                    "probabilities": "",
                }
                for table in tables
            ]

        def labels(table: Table, name: str) -> Labelled:
            column = table.find(name)
            return Labelled.read(self.db, table.relation, sql.name(column) if column else "null::varchar", name)

        outcomes, mapped = [labels(table, columns.outcome) for table in tables], []
        if monitor.task == "multiclass":
            predictions = [labels(table, columns.prediction) for table in tables]
            found = classes.multiclass(monitor, outcomes, predictions)
            by_class = {found.number_of[classes.tidy(label)]: name for label, name in columns.probabilities.items()}
            for table, outcome, prediction in zip(tables, outcomes, predictions, strict=True):
                cells = {
                    number: f"{sql.name(table.require(name, 'columns.probabilities'))}::double"
                    for number, name in by_class.items()
                }
                chances = (
                    "[" + ", ".join(cells.get(number, "0.0") for number in range(len(found.names))) + "]"
                    if cells
                    else ""
                )
                # Probabilities that are unusable take their row out only where the verdict's metric needs them.
                top = (
                    f"greatest({', '.join(cells.values())}) + 0 * ({' + '.join(cells.values())})"
                    if self._needs_chances
                    else "1.0"
                )
                mapped.append(
                    {
                        "y": outcome.numbered(found.number_of),
                        "p": top,
                        "decision": prediction.numbered(found.number_of),
                        "probabilities": chances,
                    }
                )
            return found, mapped

        worded = [
            None
            if NUMBER.fullmatch(table.types[table.find(columns.prediction) or ""])
            else labels(table, columns.prediction)
            for table in tables
        ]
        found = classes.binary(monitor, outcomes[0], [outcomes[1], *filter(None, worded)])
        for table, outcome, words in zip(tables, outcomes, worded, strict=True):
            score = self._binary_score(table, words, found)
            decision = f"{score} >= {sql.literal(monitor.threshold)}"
            mapped.append(
                {"y": outcome.numbered(found.number_of), "p": score, "decision": decision, "probabilities": ""}
            )
        return found, mapped

    def _binary_score(self, table: Table, words: Labelled | None, found: Classes) -> str:
        if words:
            plain = dict.fromkeys(classes.YES, 1) | dict.fromkeys(classes.NO, 0)
            known = {label: number for label, number in found.number_of.items() if number != UNREADABLE}
            return words.numbered(found.number_of | plain | known) + "::double"
        score = self._number(table, "prediction")
        # Decisions may be written in the outcome's own numbers, such as 1 and 2, or with 0 as the positive class.
        if found.names != ("0", "1") and all(name.lstrip("-").isdigit() for name in found.names):
            negative, positive = found.names
            if self.db.value(f"select bool_and({score} in ({negative}, {positive})) from {table.relation}"):
                return f"({score} = {positive})::double"
        return score

    @property
    def _needs_chances(self) -> bool:
        return bool(self.job.monitor.columns.probabilities) and self.job.monitor.metric in (None, "log_loss")

    def _number(self, table: Table, role: str, default: str = "1") -> str:
        column = table.find(getattr(self.job.monitor.columns, role))
        if column and not (NUMBER.fullmatch(table.types[column]) or table.types[column] in ("BOOLEAN", '"NULL"')):
            raise SettingsError(f"columns.{role}: {column!r} must hold numbers, and holds {table.types[column][:40]}.")
        return f"{sql.name(column) if column else default}::double"

    def _ranges(self) -> dict[str, str]:
        monitor = self.job.monitor
        if monitor.task == "regression":
            valid = METRICS["regression"][monitor.metric or "mae"].valid.split(" and ")
            return {
                "outcome_in_range": valid[0].replace("y ", "raw_y "),
                "prediction_in_range": valid[-1].replace("p ", "raw_p "),
            }
        adds_up = " and abs(list_sum(probabilities) - 1) < 0.02 and list_min(probabilities) >= 0" * self._needs_chances
        return {"outcome_in_range": f"raw_y <> {UNREADABLE}", "prediction_in_range": f"raw_p between 0 and 1{adds_up}"}

    def _not_yet_known(self, table: Table) -> str:
        known_at = table.find(self.job.monitor.columns.known_at)
        if not (known_at and self.job.as_of):
            return "false"
        return f"coalesce({sql.name(known_at)} >= {moment_sql(self.job, self.job.as_of, table.types[known_at])}, false)"

    def _roles(self, table: Table) -> dict[str, str]:
        job, monitor, columns = self.job, self.job.monitor, self.job.monitor.columns
        roles = {role: table.find(getattr(columns, role)) for role in ("id", "cluster", "version")}
        found = {role: table.label_of(column) if column else "null::varchar" for role, column in roles.items()}
        found |= {role: self._number(table, role) for role in ("weight", "exposure")}
        found |= {
            "not_yet_known": self._not_yet_known(table),
            "day": "null::int",
            "immature": "false",
            "delay": "null::double",
        }
        if when := table.find(columns.time):
            cell, kind = sql.name(when), table.types[when]
            # Calendar arithmetic in a zone is slow, and UTC needs none.
            in_utc = kind.endswith("TIME ZONE") and monitor.timezone == "UTC"
            found["day"] = (
                f"(epoch_us({cell}) // 86400000000)::int" if in_utc else f"({cell}::date - date '1970-01-01')::int"
            )
            if monitor.horizon:
                ripe = (job.as_of or job.clock(monitor.horizon)) - monitor.horizon
                found["immature"] = f"coalesce({cell} > {moment_sql(job, ripe, kind)}, false)"
            if known_at := table.find(columns.known_at):
                found["delay"] = f"(epoch({sql.name(known_at)}::timestamp) - epoch({cell}::timestamp)) / 86400"
        return found
