"""Identifiers and rare labels are told from the rest, and reach neither the output nor the state."""

import json
import uuid

import numpy as np
import pandas as pd
import pytest
from faker import Faker

from bird.table.encoder import Encoder

N = 600
rng = np.random.default_rng(3)
fake = Faker()
fake.seed_instance(3)
PERSON = rng.integers(0, 60, N)


def many(make, n=N):
    return np.array([make() for _ in range(n)])


def codes(pattern, numbers):
    return [pattern.format(number) for number in numbers]


def wide(digits, n=N):
    return 10 ** (digits - 1) + rng.choice(9 * 10 ** (digits - 1), n, replace=False)


def everything(encoder, matrix):
    output = encoder.decode(np.tile(matrix, (3, 1)), seed=1)
    return output.to_csv() + repr(output.dtypes.tolist()) + json.dumps(encoder.state()) + repr(encoder.describe())


MADE_UP = [
    ("id", np.arange(1, N + 1), "key", r"\d+"),
    ("x", np.arange(N), "key", r"\d+"),
    ("order_id", wide(7), "key", r"\d{7}"),
    ("order", codes("ORD-{:05}", range(N)), "key", r"ORD-\d{5}"),
    ("x", codes("INV-2024-{:06}", wide(5)), "key", r"INV-2024-\d{6}"),
    ("x", many(fake.uuid4), "key", r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"),
    ("x", [uuid.UUID(text) for text in many(fake.uuid4)], "key", r"[0-9a-f-]{36}"),
    ("x", many(fake.md5), "key", r"[0-9a-f]{32}"),
    ("x", wide(12), "key", r"\d{12}"),
    ("x", codes("{}", wide(16)), "key", r"\d{16}"),
    ("patient_id", np.arange(100_001, 100_001 + N), "identifier", r"\d{6}"),
    ("PatientID", 4000 + PERSON, "identifier", r"\d{4}"),
    ("mrn", codes("{:08}", 7000 + PERSON), "identifier", r"\d{8}"),
    ("account", codes("AC{}", wide(6, 60)[PERSON]), "identifier", r"AC\d{6}"),
    ("customer_no", pd.Series(wide(8, 60)[PERSON]).mask(PERSON < 9), "identifier", r"\d{8}\.0"),
    ("phone", wide(10), "identifier", r"\d{10}"),
    ("x", codes("+44 7{:09}", wide(9)), "identifier", r"\+44 7\d{9}"),
    ("x", many(lambda: fake.numerify("(###) ###-####")), "identifier", r"\(\d{3}\) \d{3}-\d{4}"),
    ("x", many(fake.ssn, 60)[PERSON], "identifier", r"\d{3}-\d\d-\d{4}"),
    ("x", many(fake.free_email, 60)[PERSON], "identifier", r"[a-z]+\.[a-z]+@example\.\w+"),
    ("x", many(fake.name, 60)[PERSON], "identifier", r"[A-Z]\w+ [A-Z]\w+"),
    ("name", codes("Zq{0}, Xv{0}", many(fake.word, 60)[PERSON]), "identifier", r"[A-Z]\w+, [A-Z]\w+"),
    ("surname", pd.Categorical(codes("ZQ{}", np.char.upper(many(fake.word, 60))[PERSON])), "identifier", r"[A-Z]+"),
    ("patient_name", codes("Patient {}", PERSON), "identifier", r"[A-Z]\w+ [A-Z]\w+"),
    ("x", many(fake.ipv4_public), "identifier", r"10(\.\d+){3}"),
    ("address", many(fake.street_address), "identifier", r"\d+ \w+ \w+"),
    ("notes", many(fake.sentence), "identifier", r"[A-Z]\w*( \w+)+\."),
]


@pytest.mark.parametrize(("label", "values", "kind", "shape"), MADE_UP, ids=[f"{c[0]}-{c[3]}" for c in MADE_UP])
def test_values_are_made_up_in_the_same_shape(label, values, kind, shape):
    frame = pd.DataFrame({label: values})
    encoder, matrix, _ = Encoder.fit(frame)
    assert encoder.columns[0].kind == kind
    encoder = Encoder.restore(json.loads(json.dumps(encoder.state())))
    tiled = np.tile(matrix, (10, 1))
    made = encoder.decode(tiled, seed=5)[label]
    assert made.dtype.name == frame[label].dtype.name
    assert made.isna().mean() == frame[label].isna().mean()
    assert made.dropna().astype(str).str.fullmatch(shape).all()
    assert made.is_unique or not frame[label].is_unique
    if encoder.columns[0].withheld:
        assert made.dropna().isin(frame[label]).mean() < 0.002
    batches = [encoder.decode(tiled[a:b], seed=5, first_row=a)[label] for a, b in ((0, 1), (1, 97), (97, 6000))]
    assert [str(value) for batch in batches for value in batch] == [str(value) for value in made]


@pytest.mark.parametrize(
    "values",
    [
        codes("K{:03}", range(N)),
        codes("A{:03}", range(300)) + codes("{:02}-X", range(100)),
        rng.permutation(np.arange(100, 1000))[:200],
        many(fake.unique.first_name, 100),
    ],
)
def test_keys_stay_unique_when_their_shape_is_used_up(values):
    encoder, _, _ = Encoder.fit(pd.DataFrame({"first_name": values}), columns={"first_name": "key"})
    batches = [encoder.decode(np.empty((7000, 0)), seed=0, first_row=start) for start in (0, 7000, 10**9)]
    assert pd.concat(batches).first_name.is_unique


def test_a_key_that_outgrows_its_dtype_says_so():
    encoder, _, _ = Encoder.fit(pd.DataFrame({"id": np.arange(100, dtype="int8")}))
    with pytest.raises(ValueError, match=r"'id'.*int8.*wider"):
        encoder.decode(np.empty((200, 0)), seed=0)


def test_made_up_values_do_not_depend_on_who_is_in_the_table():
    one, other = (pd.DataFrame({"name": many(fake.unique.name), "mrn": wide(7)}) for _ in range(2))
    assert Encoder.fit(one)[0].state() == Encoder.fit(other)[0].state()


@pytest.mark.parametrize(
    ("label", "values", "kind"),
    [
        ("ParticleID_3", rng.normal(size=N), "number"),
        ("ParticleID_3", rng.permutation(10 * N)[:N], "number"),
        ("id_score", wide(4), "number"),
        ("name_length", PERSON, "number"),
        ("sensor_id", rng.normal(size=N), "number"),
        ("paid", wide(5), "number"),
        ("fnlwgt", wide(6), "number"),
        ("revenue", wide(9), "number"),
        ("number_of_patients", PERSON, "number"),
        ("patient_age", PERSON, "number"),
        ("visit_number", PERSON, "number"),
        ("time", np.arange(N), "number"),
        ("x", np.arange(1950, 2020), "number"),
        ("x", np.sort(1_700_000_000 + wide(7)), "number"),
        ("x", pd.date_range("2020-01-01", periods=N).strftime("%Y-%m-%d"), "date"),
        ("date_key", pd.date_range("2020-01-01", periods=N).strftime("%Y%m%d").astype(int), "date"),
        ("last_login", pd.date_range("2020-01-01", periods=N).strftime("%Y-%m-%d %H:%M"), "date"),
        ("cost_per_patient", codes("${}.50", PERSON), "number"),
        ("family", PERSON % 12, "number"),
        ("genre_id", PERSON % 25, "number"),
        ("zip", codes("{}", 10_000 + PERSON), "category"),
        ("x", 2**60 + PERSON % 3, "category"),
        ("phone", rng.choice(["yes", "no"], N), "boolean"),
        ("customer", rng.choice(["New Business", "Home Office", "Large Firm"], N), "category"),
        ("name", rng.choice(["Apple", "Banana", "Plum"], N), "category"),
        ("product_name", many(fake.name, 60)[PERSON], "category"),
        ("product_id", codes("P{:05}", PERSON), "category"),
        ("postcode", codes("{:05}", PERSON * 101), "category"),
        ("x", many(fake.country, 60)[PERSON], "category"),
        ("x", codes("level{}", PERSON), "category"),
    ],
)
def test_look_alikes_are_not_identifiers(label, values, kind):
    frame = pd.DataFrame({label: values, "tied": pd.factorize(pd.Series(values))[0] % 7})
    encoder, _, people = Encoder.fit(frame)
    assert (encoder.columns[0].kind, people) == (kind, None)


def test_a_code_that_fixes_sex_is_a_person():
    frame = pd.DataFrame({"x": codes("Q{:04}", PERSON), "sex": np.where(PERSON % 2, "F", "M")})
    people = Encoder.fit(frame)[2]
    np.testing.assert_array_equal(people, pd.factorize(PERSON)[0])
    assert Encoder.fit(frame.assign(sex=rng.permutation(frame.sex)))[2] is None
    assert Encoder.fit(frame, columns={"x": "category"})[2] is None


def test_people_are_the_patients_and_not_their_doctors():
    frame = pd.DataFrame({"doctor_id": 50 + np.arange(N) % 12, "patient_id": 900 + PERSON, "visit_id": wide(6)})
    assert len(set(Encoder.fit(frame)[2])) == 60
    assert Encoder.fit(frame.assign(patient_id=wide(6)))[2] is None
    assert len(set(Encoder.fit(frame, columns={"doctor_id": "person"})[2])) == 12


@pytest.mark.parametrize("dtype", [object, "category"])
def test_canaries_appear_nowhere(dtype):
    patient = np.concatenate([[0] * 20, np.arange(1, N - 19)])
    frame = pd.DataFrame(
        {
            "patient": codes("P{:07}", 7_654_321 + patient),
            "name": np.append("Xanthippe Quillfeather", many(fake.name))[patient],
            "email": np.append("xq@quillfeather-estate.example", many(fake.email))[patient],
            "diagnosis": np.where(patient == 0, "kuru", rng.choice(["flu", "cold"], N)),
            "remark": np.where(patient == 0, "owns a zeppelin", None),
            "result": np.where(patient == 0, "haemolysed", codes("{}", np.arange(N) % 30)),
        },
        dtype=dtype,
    ).assign(income=np.append(987_654_321, rng.integers(20, 90, N - 1) * 1000), bonus=np.append(7_777_777, [0] * 599))
    encoder, matrix, people = Encoder.fit(frame)
    assert np.sum(people == people[0]) == 20
    seen = everything(encoder, matrix[np.arange(N) > 0]).lower()
    for canary in ("7654321", "xanthippe", "quillfeather", "kuru", "zeppelin", "haemolysed", "987654", "777777"):
        assert canary not in seen
    assert "flu" in seen
    assert [column["withheld"] for column in encoder.describe()][3:6] == [1, 1, 1]


def test_min_count_sets_what_is_rare():
    frame = pd.DataFrame({"x": ["usual"] * 20 + ["five"] * 5 + ["four"] * 4})
    for min_count, shown in ((1, 3), (5, 2), (6, 1)):
        encoder, matrix, _ = Encoder.fit(frame, min_count=min_count)
        assert sum(f'"{label}"' in everything(encoder, matrix) for label in set(frame.x)) == shown


def test_the_state_does_not_tell_the_order_of_the_rows():
    frame = pd.DataFrame({"label": codes("w{}", rng.integers(0, 120, N)), "amount": rng.normal(size=N)})
    assert Encoder.fit(frame)[0].state() == Encoder.fit(frame[::-1])[0].state()


def test_rare_postcodes_get_stand_ins_of_their_shape():
    real = pd.Series(codes("{:05}", np.append(PERSON * 101, 2000 + np.arange(30) * 7)))
    encoder, matrix, _ = Encoder.fit(pd.DataFrame({"zip": real}))
    made = encoder.decode(matrix, seed=0).zip
    assert made.str.fullmatch(r"\d{5}").all()
    assert not made[N:].isin(real).any()
    assert made[N:].nunique() > 10


def test_declared_integer_codes_stay_codes_of_the_input():
    frame = pd.DataFrame({"code": np.array([3] * 10 + [70] * 10 + [99], dtype="int16")})
    encoder, matrix, _ = Encoder.fit(frame, columns={"code": "category"})
    made = encoder.decode(matrix, seed=0).code
    assert (made.dtype, set(made)) == ("int16", {3, 70})


def test_long_unique_text_leaves_a_small_state():
    frame = pd.DataFrame({"text": codes("secret remark number {}", range(300_000))})
    encoder, matrix, _ = Encoder.fit(frame)
    assert len(json.dumps(encoder.state())) < 5000
    assert not encoder.decode(matrix[:5000], seed=0).text.isin(frame.text).any()


def test_four_thousand_levels_are_kept_in_one_field():
    level = rng.integers(0, 4000, 40_000)
    frame = pd.DataFrame({"x": codes("c{:04}", level), "group": level % 9})
    encoder, matrix, _ = Encoder.fit(frame)
    common = frame.groupby("x").x.transform("size") >= 5
    assert matrix.shape[1] == 2
    assert (encoder.decode(matrix, seed=0).x == frame.x).equals(common)


@pytest.mark.parametrize("pattern", ["note {}", "row{:04}", "{:03}-x"])
@pytest.mark.parametrize("n", [50, 1000, 3000])
def test_made_up_codes_stay_clear_of_numbers_handed_out_in_sequence(pattern, n):
    frame = pd.DataFrame({"x": codes(pattern, range(n)), "patient_id": 100 + np.arange(n) // 2})
    encoder, matrix, _ = Encoder.fit(frame)
    made = encoder.decode(matrix, seed=0)
    assert made.x.is_unique
    assert not made.x.isin(frame.x).any()
    assert not made.patient_id.isin(frame.patient_id).any()


def test_a_key_uses_all_of_its_shape_before_it_grows():
    encoder, _, _ = Encoder.fit(pd.DataFrame({"id": codes("K{:04}", range(1000))}))
    assert sorted(encoder.decode(np.empty((10_000, 0)), seed=0).id) == codes("K{:04}", range(10_000))


def test_a_first_and_a_last_name_together_are_a_person():
    frame = pd.DataFrame({"FirstName": codes("Zq{}", PERSON % 6), "LastName": codes("Xv{}", PERSON // 6)})
    np.testing.assert_array_equal(Encoder.fit(frame)[2], pd.factorize(PERSON)[0])


def kinds_of(frame):
    encoder, _, people = Encoder.fit(frame)
    return {column.label: column.kind for column in encoder.columns}, people


def test_numbers_that_start_again_in_each_school_are_not_people():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"school": np.repeat(np.arange(12), 50), "student": np.tile(np.arange(1, 51), 12)})
    kinds, people = kinds_of(frame.assign(sex=rng.choice(["F", "M"], 600)))
    assert kinds["student"] == "number"
    assert people is None
    # Each of these may be fifty students who all visit twelve schools.
    by_student, by_school = (rng.choice(["F", "M"], 51)[frame[name]] for name in ("student", "school"))
    mixed = rng.choice(["F", "M"], 600)
    for more in ({}, {"sex": by_student}, {"sex": by_school}, {"sex": mixed, "hand": by_student}):
        kinds, people = kinds_of(frame.assign(**more))
        assert kinds["student"] == "identifier"
        assert people.max() == 49


def test_numbered_headers_still_tell_names_and_patients():
    words = [f"Zq{first}{second}" for first in "abcdef" for second in "aeiou"] * 10
    frame = pd.DataFrame({"name2": words, "patnr": np.arange(300) // 6})
    assert kinds_of(frame)[0] == {"name2": "identifier", "patnr": "identifier"}


@pytest.mark.parametrize(("first", "last"), [(1, 561), (1, 4856), (625, 3300), (20_000, 20_900)])
def test_made_up_integers_lie_near_the_real_ones_but_not_among_them(first, last):
    encoder, matrix, _ = Encoder.fit(pd.DataFrame({"patient_id": np.tile(np.arange(first, last + 1), 2)}))
    made = encoder.decode(matrix, seed=0).patient_id
    assert last < made.min() <= made.max() < 3 * last
