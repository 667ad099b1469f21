"""Decide which roster entries the submitters of a download are, and describe each doubt."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from grader.gradebook import names
from grader.gradebook.identity import IdentityIndex, IdentityMatch, MatchKind, has_similar_name
from grader.model.lms import Lms
from grader.model.people import Identity, Person

_MAX_LABEL_COUNT = 10  # in one notice
_GROUP_HINT = " If this is a group, add a Group column that gives its members this name."


class Submitter(NamedTuple):
    identities: Sequence[Identity]
    import_numbers: frozenset[int]  # of the downloads that held their work

    @property
    def label(self) -> str:
        return self.identities[0].person.label


class SubmitterMatch(NamedTuple):
    kind: MatchKind
    indices: list[int]  # the roster entries that get the work; empty if there is any doubt
    notice: str


def match_submitters(
    roster: IdentityIndex,
    submitters: Sequence[Submitter],
    settled: Mapping[int, Sequence[Submitter]],
) -> list[SubmitterMatch]:
    """Return the match in `roster` of each of `submitters`.

    `settled` has the submitters that each roster entry already has. One person may submit by
    several routes, but is never in one download twice.
    """
    if not roster.people:
        return [SubmitterMatch(MatchKind.NOBODY, [], "")] * len(submitters)
    matches = [roster.find(*submitter.identities) for submitter in submitters]
    results = []
    positions_by_index = defaultdict(list)
    for position, (submitter, match) in enumerate(zip(submitters, matches, strict=True)):
        is_accepted = match.is_one_person or match.kind is MatchKind.GROUP
        notice = describe_match(roster, submitter.identities[0], match)
        results.append(SubmitterMatch(match.kind, match.indices if is_accepted else [], notice))
        if match.is_one_person:
            positions_by_index[match.indices[0]].append(position)
    for index, positions in positions_by_index.items():
        claims = [(submitters[position], matches[position].kind) for position in positions]
        settled_submitters = settled.get(index, ())
        if rejected := _reject_claims(claims, settled_submitters):
            notice = _describe_contest(roster, index, claims, settled_submitters, len(rejected))
            for offset in rejected:
                results[positions[offset]] = SubmitterMatch(MatchKind.AMBIGUOUS, [], notice)
    return results


def describe_match(index: IdentityIndex, identity: Identity, match: IdentityMatch) -> str:
    """Return what staff should check about `match`, of `identity` in `index`, or ""."""
    label = identity.person.label
    if match.kind is MatchKind.NOBODY:
        return ""  # the gradebook file lists everyone who has no row
    known = index.people[match.indices[0]]
    candidates = ", ".join(
        index.people[position][0].person.label for position in match.indices[:_MAX_LABEL_COUNT]
    )
    if len(match.indices) > _MAX_LABEL_COUNT:
        candidates += f" and {len(match.indices) - _MAX_LABEL_COUNT:,} more"
    if match.kind is MatchKind.AMBIGUOUS:
        return f"{label} could be any of {candidates}, so the mark is not in the gradebook."
    if match.kind is MatchKind.CONFLICT:
        is_worksheet = any(item.lms is Lms.MOODLE for item in known)
        hint = " Is the worksheet this assignment's?" if is_worksheet else ""
        return (
            f"{label} has the name of {candidates} but other ids, so the mark is not entered.{hint}"
        )
    if match.kind is MatchKind.GROUP:
        return f"{label} is a group, so its members are taken to be {candidates}."
    if match.kind is MatchKind.NAME:
        return f"{label} was matched to {candidates} by name alone. Please confirm it."
    has_names = identity.person.name and any(item.person.name for item in known)
    if has_names and not any(has_similar_name(identity.person, item) for item in known):
        hint = _GROUP_HINT if identity.lms is Lms.CANVAS else ""
        return f"{label} has the id of {candidates}, who alone gets the mark.{hint}"
    return ""


def merge_details(new: Person, old: Person) -> Person:
    """Return `new`, completed from `old`. A name from a file name replaces no fuller spelling."""
    if names.normalize_name(new.name) == new.name and new.name in names.list_spellings(old.name):
        new = new._replace(name=old.name)
    return Person(*(value or old_value for value, old_value in zip(new, old, strict=True)))


def _reject_claims(
    claims: Sequence[tuple[Submitter, MatchKind]], settled_submitters: Sequence[Submitter]
) -> list[int]:
    """Return the offsets in `claims` that conflict with an entry's `settled_submitters`."""
    rejected = [
        offset
        for offset, (submitter, kind) in enumerate(claims)
        if any(
            _are_distinct(submitter, other, kind is MatchKind.NAME) for other in settled_submitters
        )
    ]
    if not any(
        _are_distinct(first, second, MatchKind.NAME in (first_kind, second_kind))
        for (first, first_kind), (second, second_kind) in combinations(claims, 2)
    ):
        return rejected
    # If the latest download has only one of them, and by id, then staff removed the others.
    last_numbers = [max(submitter.import_numbers, default=0) for submitter, _ in claims]
    latest = last_numbers.index(max(last_numbers))
    is_settled = last_numbers.count(last_numbers[latest]) == 1 and latest not in rejected
    is_settled = is_settled and claims[latest][1] is MatchKind.ID
    return [offset for offset in range(len(claims)) if not (is_settled and offset == latest)]


def _are_distinct(first: Submitter, second: Submitter, is_by_name: bool) -> bool:
    """Return whether one download held both, or one LMS gave two ids to their common name."""
    if not first.import_numbers.isdisjoint(second.import_numbers):
        return True
    first_lms = {identity.lms for identity in first.identities} - {None, Lms.DIRECTORY}
    return is_by_name and any(identity.lms in first_lms for identity in second.identities)


def _describe_contest(
    roster: IdentityIndex,
    index: int,
    claims: Sequence[tuple[Submitter, MatchKind]],
    settled_submitters: Sequence[Submitter],
    rejected_count: int,
) -> str:
    """Return the notice that `rejected_count` of `claims` did not join the entry at `index`."""
    if rejected_count < len(claims):
        outcome = "only the latest counts"
    else:
        outcome = "only the first counts" if settled_submitters else "that row gets no mark"
    submitters = [*settled_submitters, *(submitter for submitter, _ in claims)]
    labels = ", ".join(submitter.label for submitter in submitters[:_MAX_LABEL_COUNT])
    return f"Several uploads match {roster.people[index][0].person.label}, so {outcome}: {labels}."
