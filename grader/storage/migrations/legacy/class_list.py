"""Join a legacy record's roster rows and submitters into students.

Release 0.2.0 stored no students, and joined them in every run by these rules. They must stay as
they are, so that each attempt and override reaches the student who had it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from grader.gradebook.identity import (
    IdentityIndex,
    IdentityMatch,
    MatchKind,
    create_query_identity,
)
from grader.gradebook.submitter_matching import describe_match
from grader.model.lms import Lms
from grader.model.people import Identity, Person
from grader.storage.migrations.legacy.rows import LegacyRoster, LegacySubmitter

_Matches = dict[LegacySubmitter, IdentityMatch]


@dataclass(eq=False)
class LegacyStudent:
    roster_row: Identity | None = None
    row_key: str = ""
    row_occurrence: int = 1  # among the roster rows that have its id
    is_test_student: bool = False
    submitters: list[LegacySubmitter] = field(default_factory=list)
    groups: list[LegacySubmitter] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        """The student keys under which a record may store their data, the preferred one first."""
        keys = [identity.key for identity in self._submitter_identities]
        return [*keys, self.row_key] if self.roster_row else keys

    @property
    def person(self) -> Person:
        """The id that their work came under, and the roster's details where it has them."""
        submitted = [identity.person for identity in self._submitter_identities]
        listed = [self.roster_row.person] if self.roster_row else []
        columns = zip(*listed, *submitted, strict=True)
        _, *details = (next(filter(None, column), "") for column in columns)
        return Person((submitted or listed)[0].id, *details)

    @property
    def _submitter_identities(self) -> list[Identity]:
        identities = (submitter.identity for submitter in self.submitters)
        return sorted(identities, key=lambda identity: identity.lms is Lms.DIRECTORY)


class LegacyClassList:
    def __init__(self, roster: LegacyRoster, submitters: Sequence[LegacySubmitter]) -> None:
        self.students: list[LegacyStudent] = []  # those of `roster` first, in its order
        self.match_notices: dict[LegacySubmitter, str] = {}
        self._submitters = submitters
        self._index = IdentityIndex()
        self._row_counts = Counter[str]()
        for row in roster.current + roster.former:
            self.add_roster_row(row)
        for index in roster.test_row_indices:
            self.students[index].is_test_student = True
        self._join_submitters(self._match_roster_rows() if self.students else submitters)

    def __iter__(self) -> Iterator[LegacyStudent]:
        """Yield the students in the order that their work first came in."""
        positions = {submitter: index for index, submitter in enumerate(self._submitters)}

        def get_position(student: LegacyStudent) -> int:
            own = (positions[submitter] for submitter in (*student.submitters, *student.groups))
            return min(own, default=len(positions))

        return iter(sorted(self.students, key=get_position))

    def add_roster_row(self, row: Identity) -> LegacyStudent:
        """Add and return a student who is listed as `row`."""
        self._row_counts[row.key] += 1  # namesakes may have no id
        occurrence = self._row_counts[row.key]
        self.students.append(LegacyStudent(row, f"row {occurrence} {row.key}", occurrence))
        self._index.add([row])
        return self.students[-1]

    def find_student(self, person: Person) -> LegacyStudent | None:
        """Return the student whom the most specific unambiguous detail of `person` identifies."""
        details = (person.email, person.login, person.sis_id, person.id, person.name)
        for text in filter(None, details):
            match = self._index.find(create_query_identity(text))
            if match.kind is not MatchKind.GROUP and len(match.indices) == 1:
                return self.students[match.indices[0]]
        return None

    def _match_roster_rows(self) -> list[LegacySubmitter]:
        """Give each roster row its submitters, and return those who are in no row."""
        matches = {item: self._index.find(item.identity) for item in self._submitters}
        claimants_by_index = defaultdict(list)
        for submitter, match in matches.items():
            self.match_notices[submitter] = describe_match(self._index, submitter.identity, match)
            if match.kind not in (MatchKind.AMBIGUOUS, MatchKind.CONFLICT):
                for index in match.indices:
                    claimants_by_index[index].append(submitter)
        matched = set()
        for index, claimants in claimants_by_index.items():
            for submitter in _select_uncontested(claimants, matches):
                matched.add(submitter)
                if matches[submitter].kind is MatchKind.GROUP:
                    self.students[index].groups.append(submitter)
                else:
                    self._add_submitter(submitter, index)
        unmatched = [submitter for submitter in self._submitters if submitter not in matched]
        for submitter in unmatched:
            if matches[submitter].is_one_person:
                self.match_notices[submitter] = (
                    f"{submitter.identity.person.label} matches the same row of the gradebook as "
                    "another upload, so the mark is not in it."
                )
        return unmatched

    def _join_submitters(self, submitters: Sequence[LegacySubmitter]) -> None:
        """Join each of `submitters` to one from an earlier download, or else add a student."""
        batches = defaultdict(list)
        for submitter in submitters:
            batches[submitter.import_numbers[0]].append(submitter)
        for _, batch in sorted(batches.items()):
            matches = self._index.find_apart([[submitter.identity] for submitter in batch])
            for submitter, match in zip(batch, matches, strict=True):
                known = self.students[match.indices[0]].submitters if match.is_one_person else []
                if known and not any(_share_import(submitter, other) for other in known):
                    self._add_submitter(submitter, match.indices[0])
                    if match.kind is MatchKind.ID:
                        self.match_notices.pop(submitter, None)
                else:
                    self.students.append(LegacyStudent())
                    self._add_submitter(submitter, self._index.add([]))

    def _add_submitter(self, submitter: LegacySubmitter, index: int) -> None:
        self.students[index].submitters.append(submitter)
        self._index.add([submitter.identity], index)


def _select_uncontested(
    claimants: list[LegacySubmitter], matches: _Matches
) -> list[LegacySubmitter]:
    """Return those of `claimants` who get the roster row that `matches` gives them all."""
    if not any(_are_distinct(*pair, matches) for pair in combinations(claimants, 2)):
        return claimants
    last_number = max(submitter.import_numbers[-1] for submitter in claimants)
    latest = [submitter for submitter in claimants if submitter.import_numbers[-1] == last_number]
    return latest if len(latest) == 1 and matches[latest[0]].kind is not MatchKind.NAME else []


def _share_import(first: LegacySubmitter, second: LegacySubmitter) -> bool:
    return not set(first.import_numbers).isdisjoint(second.import_numbers)


def _are_distinct(first: LegacySubmitter, second: LegacySubmitter, matches: _Matches) -> bool:
    """Return whether one download held both, or one LMS gave two ids to their common name."""
    is_by_name = MatchKind.NAME in (matches[first].kind, matches[second].kind)
    is_same_lms = first.identity.lms is second.identity.lms is not Lms.DIRECTORY
    return _share_import(first, second) or (is_same_lms and is_by_name)
