"""Match identities against an index of known people. An ambiguous match selects nobody."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from grader.gradebook import names
from grader.model.lms import Lms
from grader.model.people import Identity, Person

# Each of these gives a person exactly one id, so two different ids are two people.
_UNIQUE_ID_LMS = (Lms.CANVAS, Lms.MOODLE, Lms.BLACKBOARD, Lms.BRIGHTSPACE)


class MatchKind(Enum):
    NOBODY = auto()
    ID = auto()
    NAME = auto()
    GROUP = auto()
    AMBIGUOUS = auto()
    CONFLICT = auto()  # the same name, but a different id


class IdentityMatch(NamedTuple):
    kind: MatchKind
    indices: list[int]  # into `IdentityIndex.people`

    @property
    def is_one_person(self) -> bool:
        return self.kind in (MatchKind.ID, MatchKind.NAME)


class _Field(Enum):
    ID = auto()
    SIS_ID = auto()
    ACCOUNT = auto()  # a login or an email address, which many sites do not distinguish
    ANY = auto()  # a file name or a query, which may be any of the others


class IdentityIndex:
    """A list of people, each with all of their identities, searchable by id, name and group."""

    def __init__(self, people: Iterable[Iterable[Identity]] = ()) -> None:
        self.people: list[list[Identity]] = []
        self._entries_by_id: dict[str, list[tuple[_Field, int, Identity]]] = defaultdict(list)
        self._indices_by_group: dict[str, dict[int, None]] = defaultdict(dict)
        self._indices_by_spelling: dict[str, set[int]] = defaultdict(set)
        self._unindexed_names: list[tuple[int, Identity]] = []  # indexed on first use
        self._name_match_cache: dict[frozenset[str], list[int]] = {}
        for identities in people:
            self.add(identities)

    @property
    def has_groups(self) -> bool:
        return bool(self._indices_by_group)

    def add(self, identities: Iterable[Identity], index: int | None = None) -> int:
        """Add `identities` to the person at `index`, or to a new person, and return the index."""
        if index is None:
            index = len(self.people)
            self.people.append([])
        for identity in identities:
            self.people[index].append(identity)
            self._unindexed_names.append((index, identity))
            for field, value in _list_ids(identity):
                self._entries_by_id[normalize_id(value)].append((field, index, identity))
            if identity.group:
                self._indices_by_group[names.normalize_name(identity.group)][index] = None
        return index

    def find(self, *identities: Identity) -> IdentityMatch:
        """Return the match for `identities`, which all belong to one person or group."""
        by_id = self.find_by_id(*identities)
        is_certain = len(by_id) == 1 and self._has_same_lms_id(identities, by_id[0])
        members = self._find_group_members(identities[0])
        if is_certain and not members:
            return IdentityMatch(MatchKind.ID, by_id)
        by_name = self.find_by_name(*identities)
        if members and set(by_id).isdisjoint(by_name):
            return self._match_group(identities[0], members, by_id, by_name)
        if len(by_id or by_name) > 1:
            return IdentityMatch(MatchKind.AMBIGUOUS, by_id or by_name)
        if by_id and by_name and by_id[0] not in by_name and not is_certain:
            # The id is one student's and the name another's, so one of them was mistyped.
            return IdentityMatch(MatchKind.AMBIGUOUS, sorted(by_id + by_name))
        if by_id or not by_name:
            return IdentityMatch(MatchKind.ID if by_id else MatchKind.NOBODY, by_id)
        has_conflict = any(
            _has_conflicting_ids(identity, known)
            for identity in identities
            for known in self.people[by_name[0]]
        )
        return IdentityMatch(MatchKind.CONFLICT if has_conflict else MatchKind.NAME, by_name)

    def find_apart(self, people: Sequence[Sequence[Identity]]) -> list[IdentityMatch]:
        """Return a match for each of `people`, who are distinct, so no two get the same person."""
        if not self.people:
            return [IdentityMatch(MatchKind.NOBODY, [])] * len(people)
        matches = [self.find(*identities) for identities in people]
        counts = Counter((match.kind, match.indices[0]) for match in matches if match.is_one_person)

        def is_contested(match: IdentityMatch) -> bool:
            kinds = {MatchKind.ID, match.kind}  # a match by id prevails over one by name
            return sum(counts[kind, match.indices[0]] for kind in kinds) > 1

        return [
            IdentityMatch(MatchKind.AMBIGUOUS, match.indices)
            if match.is_one_person and is_contested(match)
            else match
            for match in matches
        ]

    def find_by_id(self, *identities: Identity) -> list[int]:
        """Return the index of everyone who has any of the ids of `identities`."""
        return sorted({index for identity in identities for index in self._iter_by_id(identity)})

    def find_by_name(self, *identities: Identity) -> list[int]:
        """Return the index of everyone who has the name of any of `identities`."""
        while self._unindexed_names:
            self._name_match_cache.clear()
            index, known = self._unindexed_names.pop()
            if known.person.name or not any(map(str.isdigit, known.person.id)):
                for spelling in names.list_spellings(_get_name(known)):
                    self._indices_by_spelling[spelling].add(index)
        spellings = frozenset(
            spelling
            for identity in identities
            for spelling in names.list_spellings(_get_name(identity))
        )
        if spellings not in self._name_match_cache:
            index_sets = (self._indices_by_spelling.get(spelling, ()) for spelling in spellings)
            self._name_match_cache[spellings] = sorted(set().union(*index_sets))
        return self._name_match_cache[spellings]

    def _iter_by_id(self, identity: Identity) -> Iterator[int]:
        """Yield who has each id of `identity`. An exact value prevails over a normalized one."""
        for field, value in _list_ids(identity):
            entries = [
                (index, known)
                for known_field, index, known in self._entries_by_id.get(normalize_id(value), ())
                if _Field.ANY in (field, known_field)
                or (
                    field is known_field
                    and (field is not _Field.ID or _are_ids_comparable(identity, known))
                )
            ]
            exact_indices = [index for index, known in entries if value in known.person]
            yield from exact_indices or (index for index, _ in entries)

    def _has_same_lms_id(self, identities: Iterable[Identity], index: int) -> bool:
        known_keys = {known.key for known in self.people[index]}
        return any(item.lms in _UNIQUE_ID_LMS and item.key in known_keys for item in identities)

    def _find_group_members(self, identity: Identity) -> list[int]:
        if not self.has_groups:
            return []
        return list(self._indices_by_group.get(names.normalize_name(_get_name(identity)), ()))

    def _match_group(
        self, identity: Identity, members: list[int], by_id: list[int], by_name: list[int]
    ) -> IdentityMatch:
        """Return `members` as a group, unless `by_id` or `by_name` point to someone else."""
        # Canvas files a group's work under the id of one member.
        is_consistent = not by_id or (identity.lms is Lms.CANVAS and set(by_id) <= set(members))
        key = names.normalize_name(_get_name(identity))
        group_names = {
            known.group.casefold()
            for index in members
            for known in self.people[index]
            if names.normalize_name(known.group) == key
        }
        if is_consistent and len(group_names) == 1 and not by_name:
            return IdentityMatch(MatchKind.GROUP, members)
        return IdentityMatch(MatchKind.AMBIGUOUS, sorted({*by_id, *members, *by_name}))


def create_query_identity(query: str) -> Identity:
    """Return the identity for `query`, which is an id of any kind or a name."""
    return Identity(Lms.DIRECTORY, Person(query.strip()))


def has_similar_name(person: Person, known: Identity) -> bool:
    """Return whether the name of `person` is compatible with either name of `known`."""
    known_names = filter(None, (known.person.name, known.anonymous_name))
    return any(names.are_compatible(person.name, name) for name in known_names)


def normalize_id(value: str) -> str:
    """Return `value` without case, or the leading zeros and decimals that spreadsheets alter."""
    integer_part, _, decimals = value.partition(".")
    if integer_part.isascii() and integer_part.isdigit() and not decimals.strip("0"):
        return integer_part.lstrip("0") or "0"
    return value.casefold()


def _list_ids(identity: Identity) -> list[tuple[_Field, str]]:
    person = identity.person
    id_field = _Field.ANY if identity.lms is Lms.DIRECTORY else _Field.ID
    ids = (
        (id_field, "" if person.id == person.name else person.id),
        (_Field.SIS_ID, person.sis_id),
        (_Field.ACCOUNT, person.login),
        (_Field.ACCOUNT, person.email),
    )
    return [(field, value) for field, value in ids if value]


def _get_name(identity: Identity) -> str:
    return identity.person.name or (identity.person.id if identity.lms is Lms.DIRECTORY else "")


def _are_ids_comparable(first: Identity, second: Identity) -> bool:
    """Return whether equal ids mean one person. Across sources, the names must agree too."""
    if Lms.MOODLE in (first.lms, second.lms):  # its ids hold for one assignment only
        return first.lms is second.lms and (
            has_similar_name(first.person, second) or has_similar_name(second.person, first)
        )
    is_same_lms = first.lms is not None and first.lms is second.lms
    return is_same_lms or has_similar_name(first.person, second)


def _has_conflicting_ids(first: Identity, second: Identity) -> bool:
    """Return whether both have an id of one kind, which would have matched for one person."""
    if first.lms is second.lms and first.lms in _UNIQUE_ID_LMS:
        return True
    return any(all(pair) for pair in zip(first.person[2:], second.person[2:], strict=True))
