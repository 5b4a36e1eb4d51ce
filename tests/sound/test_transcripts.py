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
    "%mor:\tpro|what\n*P:\t&-uh the boy's (.) on xxx a [* s] &=laughs\n"
    "\tcafé stool +... [+ exc] \x152500_5000\x15\n*Q:    yes ?\n*P:\tno .\n@End\n",
    "labels.txt": "Visit 2\n\nQ: What do you see?\nP: Uh, the boy's on\na café stool.\n\n"
    "Q: Yes?\nP:No",
    "stamps.txt": "[0:01] Q: What do you see?\n[0:02] P: Uh, the boy's on a café stool.\n"
    "[0:05] Q: Yes?\n[0:06] P: No.",
    "table.txt": "Q\tWhat do you see?\nP\tUh, the boy's on a café stool.\nQ\tYes?\nP\tNo.",
    "otter.txt": "Q  0:01\nWhat do you see?\n\nP  0:02\nUh, the boy's on a café stool.\n\n"
    "Q  0:05\nYes?\n\nP  0:06\nNo.",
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
        ("a.srt", b"1\n0:1 --> 0:2\nlost\n\n2\n00:00:03,000 --> 00:00:04,000\nkept\n", "cannot be"),
        ("a.txt", b"{\\rtf1\\ansi hello}", "not plain text"),
        ("a.docx", b"PK\x03\x04" + bytes(range(256)), "not plain text"),
    ],
)
def test_a_transcript_that_cannot_be_used_says_why(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_transcript(tmp_path / name)
