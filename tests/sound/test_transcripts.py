import pytest

from dementia_lightning.errors import UserError
from dementia_lightning.sound.transcripts import read_transcript

SAID = [("Q", "what do you see"), ("P", "uh the boy's on a café stool"), ("Q", "yes"), ("P", "no")]
FORMS = {
    "voices.vtt": "WEBVTT\n\nNOTE by hand\n\n00:01.000 --> 00:02.000\n<v Q>What do you see?</v>\n\n"
    "2\n00:02.500 --> 00:05.000 align:start\n<v.loud P>Uh, the boy's on\na <i>café</i> stool.\n\n"
    "00:05.000 --> 00:06.000\n<v Q>Yes?</v> <v P>No [coughs].</v>\n",
    "zoom.vtt": "WEBVTT\n\n1\n00:00:01.000 --> 00:00:02.000\nQ: What do you see?\n\n"
    "2\n00:00:02.500 --> 00:00:05.000\nP: Uh, the boy's on a café stool.\n\n"
    "3\n00:00:05.000 --> 00:00:06.000\nQ: Yes?\nP: No.\n",
    "names.srt": "1\n00:00:01,000 --> 00:00:02,000\n[Q]: What do you see?\n\n"
    "2\n00:00:02,500 --> 00:00:05,000\n[P]: Uh, the boy\u2019s on a\n\n"
    "3\n00:00:05,000 --> 00:00:05,500\ncafé stool.\n\n"
    "4\n00:00:05,500 --> 00:00:06,000\n- Q: Yes?\n- P: No.",
    "talk.cha": "@UTF8\n@Begin\n@Participants:\tP Participant, Q Investigator\n"
    "@ID:\teng|x|P|70;|male|MCI||Participant|||\n*Q:\twhat do you see ? \x151000_2000\x15\n"
    "%mor:\tpro|what\n*P:\t&-uh the boy's (.) on xxx &*Q:mhm a [* s] &=laughs\n"
    "\tcafé stool +... [+ exc] \x152500_5000\x15\n*Q:    yes ?\n*P:\tno .\n@End\n",
    "labels.txt": "Visit 2\n\nQ: What do you see?\nP: Uh, the boy's on\na café stool.\n\n"
    "Q: Yes?\nP:No",
    "stamps.txt": "[0:01] Q: What do you see?\n[0:02] P: Uh, the boy's on a café stool.\n"
    "[0:05] Q: Yes?\n[0:06] P: No.",
    "table.txt": "Q\tWhat do you see?\nP\tUh, the boy's on a café stool.\nQ\tYes?\nP\tNo.",
    "otter.txt": "Q  0:01\nWhat do you see?\n\nP  0:02\nUh, the boy's on a café stool.\n\n"
    "Q  0:05\nYes?\n\nP  0:06\nNo.\n\nTranscribed by https://otter.ai",
    "header.txt": "Date: 2 May\nP: 012\nQ: Dr Lee\n\nQ: What do you see?\n"
    "P: Uh, the boy's on a café stool.\nQ: Yes?\nP: No.",
    "run-on.txt": "Q: What do you see? P: Uh, the boy's on a café stool.\nQ: Yes?\nP: No.",
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_every_form_of_one_talk_gives_each_speaker_the_same_words(
    tmp_path, name, encoding, newline
):
    (tmp_path / name).write_text(FORMS[name], encoding, newline=newline)
    turns = read_transcript(tmp_path / name)[1]
    for speaker in "PQ":
        found = " ".join(turn.words for turn in turns if turn.speaker == speaker)
        assert found.split() == " ".join(words for who, words in SAID if who == speaker).split()
    if not name.endswith(".txt"):
        assert next(turn.times for turn in turns if turn.speaker == "P") == (2.5, 5)


def spoken_by(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    return [(t.speaker, t.words) for t in read_transcript(tmp_path / "a.txt")[1] if t.words]


@pytest.mark.parametrize(
    "line",
    [
        "{}: {} #00:00:03-2#",
        "**{}**: {}",
        "12. {}: {}",
        "[00:01 - 00:02] {}: {}",
        "{} (00:03):\n{} (00:12)",
        "00:01\t{}\t{}",
        "[{}] 10:02:11\n{}",
        "00:00:01 {}\n{}",
        "[{}] {}",
        "{} - {}",
        "{}\n{}\n",
    ],
)
def test_labels_are_found_however_they_are_typed(tmp_path, line):
    for names in [
        ("Sam Lee (she/her)", "Anna\u2019s iPad"),
        ("Dr Maria de la Cruz", "Lee | Memory Clinic"),
        ("डॉक्टर", "रोगी"),
    ]:
        said = list(zip(names * 2, ["why", "so", "when", "now"], strict=True))
        assert spoken_by(tmp_path, "\n".join(line.format(*turn) for turn in said)) == said


def test_a_wrapped_line_stays_in_its_turn_and_an_aside_does_not(tmp_path):
    said = spoken_by(tmp_path, "Q: Why?\nP: She\nsaid: run (Q: mhm)\nAt 10:30\nor so.\nQ: Yes.")
    assert " ".join(words for who, words in said if who == "P") == "she said run at 10 30 or so"


@pytest.mark.parametrize("header", ["Participant: P012", "Visit 2\nDiagnosis: MCI\nRater: Lee\n"])
def test_a_header_is_nobodys_words(tmp_path, header):
    assert spoken_by(tmp_path, f"{header}\nThe boy fell.") == [("", "the boy fell")]


@pytest.mark.parametrize(
    "story",
    ["She said: run home.", "It was late.\nShe said: run.\nThey ran at 10:30."],
)
def test_a_colon_in_a_story_is_no_label(tmp_path, story):
    (tmp_path / "a.txt").write_text(story)
    assert not any(turn.speaker for turn in read_transcript(tmp_path / "a.txt")[1])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"", "is empty"),
        ("a.txt", b"\xef\xbb\xbf \r\n[inaudible]", "is empty"),
        ("a.vtt", b"WEBVTT\n\n", "is empty"),
        ("a.cha", b"@UTF8\n@Begin\n*PAR:\txxx .\n@End\n", "is empty"),
        ("a.cha", b"@Begin\n*PAR:\tkept .\n*PAR\tlost .\n@End\n", "not valid CHAT"),
        ("a.srt", b"1\n0:1 --> 0:2\nlost\n\n2\n00:00:03,000 --> 00:00:04,000\nkept\n", "cannot be"),
        ("a.txt", b"{\\rtf1\\ansi hello}", "not plain text"),
        ("a.docx", b"PK\x03\x04" + bytes(range(256)), "not plain text"),
    ],
)
def test_a_transcript_that_cannot_be_used_says_why(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_transcript(tmp_path / name)
