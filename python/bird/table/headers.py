"""What a column's header hints at. A hint never decides alone: the values must fit it."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Those whom a row is about. The first are such that a column named by the word alone can hardly be a measurement.
PLAIN_SUBJECTS = _words("account client customer employee participant patient person respondent student subject user")
SUBJECTS = PLAIN_SUBJECTS | _words("""
    acct applicant beneficiary borrower buyer candidate card cardholder child citizen claimant consumer contact cust
    donor driver emp family guest holder household individual insured member passenger pat player policy policyholder
    pt pupil resident rider subj subscriber tenant visitor voter worker
""")
# People who appear in rows about others.
STAFF = _words("""
    agent assignee attending author cashier clerk clinician consultant doctor dr father gp guardian host kin
    manager mother nurse officer operator owner parent physician provider recipient rep reviewer salesperson seller
    sender spouse staff supervisor surgeon teacher technician
""")
THINGS = _words("""
    airline airport area article asin barcode book branch brand campaign carrier category channel city class clinic
    code colour color company country county course department dept diagnosis disease district drug ean event facility
    film flight gene group hospital icd industry isbn item job label language level location material model movie
    occupation office organisation organization part place plan postal postcode procedure product region route school
    sector segment service shop site sku song species state station status store supplier tag team title town tract
    type upc vendor ward warehouse zip zipcode zone
""")
# Those within which people are often numbered from 1.
GROUPS = _words("center centre class classroom clinic family hospital household school site team")
IDS = _words("id identifier key uuid guid pk uid")
SERIALS = _words("number num nbr no nr ref reference code")
CODES = _words("code id zip zipcode postcode sku")
ROW_NUMBERS = _words("index idx row rowid rownum rownames obs unnamed")
PHONES = _words("phone telephone tel mobile cell cellphone fax msisdn")
# Numbers and handles that belong to one person.
PERSONAL = _words("""
    ssn sin nino nhs mrn iban passport licence license imei username handle password taxid tin pid eid usubjid
""")
NAME_PARTS = {
    "first": _words("first given middle fore forename nick nickname fname"),
    "last": _words("last family maiden surname lname"),
}
ADDRESSES = _words("address addr street")
BIRTHS = _words("dob birth birthdate birthday born")
TRAITS = BIRTHS | _words("sex gender age ethnicity race")
TIMES = _words("""
    at created date datetime day days dob dt epoch hhmm hour hours minute minutes modified month months period quarter
    round second seconds step t time timestamp trial ts updated week weeks year years yearmonth ym yr yyyymm
""")
AMOUNTS = _words("""
    age amount amt assets balance budget bytes cap cost count distance duration elapsed gdp gross income length
    population price profit qty quantity rank revenue salary sales score size sum total value views volume weight
""")

_STEMS = SUBJECTS | STAFF | THINGS | PHONES | NAME_PARTS["first"] | NAME_PARTS["last"] | {"full", "order"}
_GLUED = re.compile(r"(.+?)(id|key|no|nr|name|number|num)")


@dataclass(frozen=True)
class Header:
    """A label in lower-case words: `PatientID`, `patient_id` and `PATIENTID` all give patient, id."""

    words: tuple[str, ...]

    @classmethod
    def of(cls, label: Hashable) -> Header:
        text = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
        found = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+", text[:200].replace("#", " no"))
        words = [part for word in found for part in _unglue(word.lower())]
        if len(words) == 2 and words[0] == "id" and words[1] in _STEMS:
            words.reverse()
        return cls(tuple(words))

    def has(self, words: frozenset[str]) -> bool:
        return not words.isdisjoint(self.words)

    @property
    def last(self) -> str:
        return self.words[-1] if self.words else ""

    @property
    def head(self) -> str:
        """What the column is of: the last word, before any `id`, `number`, `name` or digit."""
        words = [word for word in self.words if not word.isdigit()]
        while words and words[-1] in IDS | SERIALS | {"name"}:
            words.pop()
        return words[-1] if words else ""


def _unglue(word: str) -> tuple[str, ...]:
    found = None if word in PERSONAL | ROW_NUMBERS else _GLUED.fullmatch(word)
    return found.groups() if found and (found[1] in _STEMS or found[2].startswith("num")) else (word,)
