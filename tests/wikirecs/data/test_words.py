import pyarrow as pa
import pytest

from wikirecs.data.words import hashed_words


def shared_words(first, second):
    one, other = hashed_words(pa.array([first, second])).tolist()
    return len({*one} & {*other})


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("Elections in Aruba", "2021 election", 1),
        # Two provinces share "province", which is seven letters or five triples.
        ("จังหวัดเชียงใหม่", "จังหวัดภูเก็ต", 5),
        # A word in the middle or at the end is found too.
        ("มหาวิทยาลัยเชียงใหม่", "จังหวัดเชียงใหม่", 7),
        ("ខេត្តកំពត", "ក្រុងកំពត", 2),
        # Tokyo and Kyoto share a character, and Tokyo and its university two and their pair.
        ("東京", "京都", 1),
        ("東京", "東京大学", 3),
        ("NHK東京", "NHK", 1),
        ("བོད་ཡིག", "བོད་སྐད།", 1),
        ("서울 대학교", "부산 대학교", 1),
    ],
)
def test_words_in_common(first, second, count):
    assert shared_words(first, second) == count


def test_a_very_long_text_gives_few_words():
    text = " ".join(f"w{n}" for n in range(1_000_000))
    assert hashed_words(pa.array([text, "ก" * 10**6, None])).lengths.tolist() == [102, 1, 0]
