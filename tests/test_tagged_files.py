import contextlib
import csv
import io
import json
import zlib
from pathlib import Path

import hypothesis
import openpyxl
import pytest
from hypothesis import strategies as st

from seqnets.data import catalogue, tagged
from seqnets.data.sentences import Sentence
from seqnets.data.tagged_samples import PROOFS
from seqnets.data.vocabulary import tokenize
from seqnets.messages import UserError
from tests.text_files import saved

CLEAN = [
    Sentence(["#", "New", "York", ",", '"', "NA"], ["O", "B-LOC", "I-LOC", "O", "O", "O"]),
    Sentence(["#monday", "北", "京", ";"], ["O", "B-LOC", "I-LOC", "O"]),
    Sentence(["1", " ", "\u3000", "a\xa0b", "\u2028"], ["B-N", "O", "O", "O", "O"]),
]


def columns(row="{token}\t{tag}", gap="\n", sentences=CLEAN):
    return gap.join(
        "".join(
            row.format(token=token, tag=tag, index=index, sentence=number) + "\n"
            for index, (token, tag) in enumerate(zip(each.tokens, each.tags, strict=True), 1)
        )
        for number, each in enumerate(sentences)
    )


def sheet(header, delimiter=",", numbered=False):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerows(header)
    for number, each in enumerate(CLEAN):
        for index, row in enumerate(zip(each.tokens, each.tags, strict=True)):
            writer.writerow(["" if index else f"Sentence: {number}", *row] if numbered else row)
        writer.writerows([] if numbered else [["", ""]])
    return text.getvalue()


def records(tokens="tokens", tags="tags", **others):
    return [{**others, tokens: each.tokens, tags: each.tags} for each in CLEAN]


def read(content, tag_column=None, encoding="utf-8"):
    Path("data.txt").write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return tagged.read(Path("data.txt"), encoding, tag_column)


def write(contents):
    for name, text in contents.items():
        saved(f"set/{name}", text)
    return Path("set")


SAVED = {
    "tabs": columns(),
    "windows": "\ufeff" + columns().replace("\n", "\r\n").rstrip(),
    "breaks hold a tab": columns("{token}\t{tag} \t", gap="\t\n\n"),
    "spaces": columns("{token} {tag}"),
    "tabs and spaces": columns("{token}  {tag}").replace("York  ", "York\t\t"),
    "2003": "-DOCSTART- -X- -X- O\n\n" + columns("{token} NN I-NP {tag}", "\n# sent_id = 4\n"),
    "remarks": "# checked twice\n# newdoc\n" + columns("{token} {tag}", "-DOCSTART-\n"),
    "index first": "#\tsource\n" + columns("{index}\t{token}\t{tag}\t-"),
    "csv": sheet([["Token", "Tag "]]),
    "csv with notes": sheet([["token", "tag", "notes"]]).replace("\n,\r", "\n,,checked\r"),
    "csv with no header": sheet([]),
    "title and semicolons": sheet([["My own data", ""], [], ["词", "标签"]], ";"),
    "sheet with tabs": sheet([["word", "label"]], "\t"),
    "sentence numbers": sheet([["Sentence #", "Word", "Tag"]], numbered=True),
    "json lines": "\n\n".join(json.dumps(each, ensure_ascii=False) for each in records()),
    "other keys": "\n".join(map(json.dumps, records("Words", "ner_tags", text="a b", id=1))),
    "json list": json.dumps(records(), indent=1),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_sentences(way):
    assert read(SAVED[way]) == CLEAN
    assert tagged.read_inputs("data.txt", "utf-8") == [each.tokens for each in CLEAN]


@pytest.mark.parametrize("header", [[], [["word", "tag"]]])
def test_excel(header):
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(sheet(header))):
        book.active.append(row)
    book.save("a.xlsx")
    assert tagged.read("a.xlsx", "utf-8") == CLEAN
    assert tagged.read_inputs("a.xlsx", "utf-8") == [each.tokens for each in CLEAN]


@pytest.mark.parametrize(
    ("header", "cells", "tag", "other"),
    [
        ("word ner chunk\n", "B-X B-NP", "B-X", 3),
        ("token tag predicted\n", "B-X B-Y", "B-X", 3),
        ("word tag chunk\n", "NN B-NP", "NN", 3),
        ("word tag entity\n", "NN B-X", "B-X", None),
        ("word pos NE\n", "NN B-X", "B-X", None),
        ("", "B-NP B-X", "B-X", 2),
    ],
)
def test_the_named_column_has_the_tags_and_rivals_are_told(header, cells, tag, other, capsys):
    assert read(f"{header}a {cells}")[0].tags == [tag]
    notice = capsys.readouterr().err
    assert f"--tag_column={other}" in notice if other else not notice
    assert read(f"{header}a {cells}", 2)[0].tags == cells.split()[:1]
    assert not capsys.readouterr().err


TOKENS = [["to", "New", "York", ","], ["go", "home"]]


@pytest.mark.parametrize(
    ("name", "content", "inputs"),
    [
        ("a.jsonl", "\n".join(map(json.dumps, TOKENS)), TOKENS),
        ("a.txt", "\n".join(map(json.dumps, TOKENS)), TOKENS),
        ("a.jsonl", '["New York", "is"]', [["New York", "is"]]),
        ("a.json", '["New York", "is"]', ["New York", "is"]),
        ("a.jsonl", '{"text": "a b", "words": ["a", 1.50]}\n{"text": "c"}', [["a", "1.50"], "c"]),
        ("a.txt", "to\nNew\nYork\n,\n\ngo\nhome\n", TOKENS),
        ("a.txt", "to ADP\nNew X\nYork X\n, ,\n\ngo VERB\nhome NOUN\n", TOKENS),
        ("a.conll", "go v\nhome n", TOKENS[1:]),
        ("a.txt", "# text = go home\n1\tgo" + "\t_" * 8 + "\n2\thome" + "\t_" * 8, TOKENS[1:]),
        ("a.csv", 'sentence_id,word\n1,to\n1,New\n1,York\n1,","\n2,go\n2,home', TOKENS),
        ("a.csv", "token,tag\ngo,\nhome,", TOKENS[1:]),
        ("seq.in", "to New York ,\ngo home\n去北京", [*TOKENS, "去北京"]),
        ("a.csv", 'id,text,label\n1,"to Paris, now",x\n2,go home,y', ["to Paris, now", "go home"]),
        ("a.csv", "text,tags\nto Paris,O B-X\ngo home,O O", ["to Paris", "go home"]),
    ],
)
def test_inputs_to_predict(name, content, inputs):
    assert tagged.read_inputs(write({name: content}), "utf-8") == inputs


@pytest.mark.parametrize(
    "text",
    [
        "New York\nLos Angeles\n\nSan Jose",
        "send an e-mail\nread my e-mail",
        "O gato dorme\nO cão come",
        "I sent a text\nthe word is tag",
        "Paris\nLondon",
        "我要去北京\n订一张票\n\n明天的天气",
        "Yes, please\nNo, thanks\n#monday again",
    ],
)
def test_short_sentences_are_not_taken_for_columns(text):
    inputs = tagged.read_inputs(saved("a.txt", text), "utf-8")
    assert inputs == list(filter(None, text.splitlines()))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "who,said\nLi Na,go home\nTom Li,to Paris", "cannot tell which column"),
        ("a.jsonl", '["a"]\n["b", null]', "line 2 needs tokens or a text"),
        ("a.txt", "a O\nb\nc O\nd O", "line 2 should have 2 columns"),
        ("a.txt", "\n", "holds no sentences"),
    ],
)
def test_faulty_inputs_are_named_without_flags(name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}") as error:
        tagged.read_inputs(saved(name, content), "utf-8")
    assert "--" not in str(error.value)


def test_a_tag_column_that_cannot_apply_stops_only_training():
    folder = write({"seq.in": "a b", "seq.out": "O B-X"})
    for source in "sample", "atis", "wnut17", folder, saved("a.txt", SAVED["json lines"]):
        with pytest.raises(UserError, match="Leave out --tag_column"):
            tagged.load(str(source), "names", 0.1, "utf-8", 2)
    assert tagged.read("a.txt", "utf-8", 2) == CLEAN
    assert tagged.read(folder, "utf-8", 2)[0].tags == ["O", "B-X"]


def test_conll_2003_keeps_its_parts(capsys):
    folder = write({f"eng.{name}": f"{name} B-X" for name in ("train", "testa", "testb")})
    parts = tagged.load(str(folder), "names", 0.1, "utf-8")[1]
    assert [part[0].tokens for part in parts.values()] == [["train"], ["testa"], ["testb"]]
    assert "Merged" not in capsys.readouterr().err
    tagged.load(str(write({"train2.txt": "a B-X"})), "names", 0.1, "utf-8")
    assert "Merged 2" in capsys.readouterr().err


def test_tabs_keep_tokens_that_are_empty_or_hold_spaces():
    assert read("\tO\nNew York\tB-LOC")[0].tokens == ["", "New York"]


def test_the_tag_may_come_first():
    assert read(columns("{tag}\t{token}", sentences=CLEAN[:2])) == CLEAN[:2]


def test_conllu_gives_words_and_their_universal_tags():
    rows = ["1 I _ PRON", "2-3 can't _ _", "2 ca _ AUX", "2.1 go _ VERB", "3 n't _ PART"]
    body = "".join(row.replace(" ", "\t") + "\tX" + "\t_" * 5 + "\n" for row in rows)
    text = f"# text = I can't\n# intent = refuse\n{body}"
    assert read(text) == [(["I", "ca", "n't"], ["PRON", "AUX", "PART"], "refuse")]
    assert read(text, tag_column=5)[0].tags == ["X"] * 3


def test_plain_tags_come_from_the_last_column():
    assert read("I i PRON\n# # SYM") == [(["I", "#"], ["PRON", "SYM"], None)]


@pytest.mark.parametrize(
    "text",
    [
        "# intent = go\n台 B-to\n北 I-to",
        "# intent: go,\n台,B-to\n北,I-to",
        "intent,token,tag,notes\ngo,台,B-to\n,北,I-to,checked",
        '{"text": "台北", "slots": "B-to I-to", "intent": "go "}',
        '{"tokens": ["台", "北"], "tags": ["B-to", "I-to"], "label": "go"}',
    ],
)
def test_intents_are_read(text):
    assert read(text) == [(["台", "北"], ["B-to", "I-to"], "go")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tO\nb\nc\tO", "line 2 should have 2 columns but has 1"),
        ("a O\n\n#monday\nc O", "line 3 should have 2"),
        ("a O\nNew York B-LOC\nc O", "line 2 should have 2 columns but has 3"),
        ("token,tag\na,O\nb,", "line 3 has no tag"),
        ("a B-NP O\n\nb I-NP B-X\nc B-NP 0", "line 3, 'c' has the tag '0'"),
        ("text,labels\nto Paris,O B-LOC", "line 2.* one token a row"),
        ("a O\n\n" * 10, "blank line after every token"),
        ("# intent = x\na O\n\nb O", "line 4 has no intent"),
        ("# intent = x\na O\n# intent = y\nb O", "line 3 .* blank line missing"),
        ('{"tokens": ["a"], "tags": ["O"]}\n{"tokens": ', "line 2: not valid JSON"),
        ('{"tokens": ["a"], "tags": []}', "line 1 has 1 tokens but 0 tags"),
        ('{"tokens": [null], "tags": ["O"]}', "line 1 holds None"),
        ('{"tokens": ["a"]}', "line 1 needs tokens and tags"),
        ("北 B-LOC".encode("gbk"), "--encoding=gbk"),
        ("a O".encode("utf-16-le"), "--encoding=utf-16"),
        ("# sent_id = 1\n", "no tokens with tags"),
        ("token,tag\n,O\n,B-X", "no tokens with tags"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(content, message):
    with pytest.raises(UserError, match=rf"data\.txt.*{message}"):
        read(content)


@pytest.mark.parametrize("column", [-1, 0, 1, 3])
def test_a_tag_column_must_exist_and_not_be_the_tokens(column):
    with pytest.raises(UserError, match=f"--tag_column={column} is not"):
        read(columns(), column)


def test_slot_folders_match_line_for_line():
    folder = write({"seq.in": "to  Paris \n\n去北京\n", "seq.out": "O B-to\n\nO B-to I-to"})
    assert [each.tokens for each in tagged.read(folder, "utf-8")] == [["to", "Paris"], [*"去北京"]]
    write({"label": "a\n\nb\n"})
    assert [each.intent for each in tagged.read(folder / "seq.in", "utf-8")] == ["a", "b"]
    with pytest.raises(UserError, match=r"seq\.out, line 1 has 1 tags, but seq\.in has 2"):
        tagged.read(write({"seq.out": "O\n\nO"}), "utf-8")
    with pytest.raises(UserError, match="label, line 1 is empty or missing"):
        tagged.read(write({"label": "\n\nb"}), "utf-8")


def test_a_folder_keeps_its_parts_and_one_file_is_split():
    slots = {"seq.in": "a b", "seq.out": "O B-X", "label": "go"}
    named = {f"{part}/{name}": slots[name] for part in ["train", "dev", "test"] for name in slots}
    name, parts = tagged.load(str(write({**named, "slot_label.txt": "O"})), "names", 0.1, "utf-8")
    assert name == str(Path("set").resolve())
    assert parts == {
        part: [(["a", "b"], ["O", "B-X"], "go")] for part in ["train", "valid", "test"]
    }
    read("".join(f"w{number % 40} B-X\nx O\n\n" for number in range(80)))
    parts = tagged.load("data.txt", "names", 0.1, "utf-8")[1]
    assert len(parts) == 3
    assert sum(len({each.tokens[0] for each in part}) for part in parts.values()) == 40


PIECES = ["a", "O", "B-X", "1", "2-3", "# ", "# intent = ", "token", "tag", "sentence", "intent"]
PIECES += ['{"tokens":', '"tags":', "null", *'[]{}",;#  \t\t\n\n\n\u3000']


@hypothesis.settings(max_examples=200)
@hypothesis.given(
    st.binary() | st.lists(st.sampled_from(PIECES), min_size=5).map("".join),
    st.none() | st.integers(0, 3),
)
def test_any_bytes_give_sentences_or_a_message(content, tag_column):
    with contextlib.suppress(UserError):
        for tokens, tags, _ in read(content, tag_column):
            assert len(tokens) == len(tags) > 0
            assert all(tags)
    with contextlib.suppress(UserError):
        assert tagged.read_inputs("data.txt", "utf-8")


@pytest.mark.parametrize(
    ("sample", "word", "tags", "checksum"),
    [
        ("tickets", "Taipei", ["B-destination", "B-departure"], 3899135557),
        ("names", "Teddy", ["B-PER", "O"], 1496190866),
    ],
)
def test_samples_are_fixed_distinct_and_hold_their_proofs(sample, word, tags, checksum):
    parts = tagged.load("sample", sample, 0.1, "utf-8")[1]
    assert [len(part) for part in parts.values()] == [600, 100, 100]
    assert len({tuple(each.tokens) for part in parts.values() for each in part}) == 800
    assert zlib.crc32(json.dumps(parts).encode()) == checksum
    train = {tuple(each.tokens): each.tags for each in parts["train"]}
    proofs = [tuple(tokenize(text, "word")) for text in PROOFS[sample]]
    assert [train[tokens][tokens.index(word)] for tokens in proofs] == tags


@pytest.mark.parametrize(
    ("name", "sentences", "tokens"),
    [
        ("atis", [4478, 500, 893], 65364),
        ("snips", [13084, 700, 700], 130438),
        ("btc", [5338, 2001, 2000], 150387),
        ("wnut17", [3394, 1009, 1287], 101857),
    ],
)
def test_published_sets_are_read_whole(real_data, name, sentences, tokens):
    parts = tagged.load(name, "names", 0.1, "utf-8")[1].values()
    assert [len(part) for part in parts] == sentences
    assert sum(len(each.tokens) for part in parts for each in part) == tokens


@pytest.mark.parametrize("name", ["atis", "btc", "wnut17"])
def test_a_published_file_gives_its_tokens_to_predict_for(real_data, name):
    path = catalogue.fetch(name)[1]
    tokens = [each.tokens for each in tagged.read(path, "utf-8")]
    assert tagged.read_inputs(path, "utf-8") == tokens
    raw = [" ".join(" ".join(each).split()) for each in tokens]
    assert tagged.read_inputs(saved("a.txt", "\n".join(raw)), "utf-8") == raw
