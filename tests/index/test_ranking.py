import sys

import pytest

from kbproj.features.search.library import Library
from kbproj.index.highlight import matched_words
from tests.support.world import put


def search(world, query, *texts):
    for number, text in enumerate(texts):
        put(world.workspace / f"{number}.md", text)
    return Library(world.app, str(world.workspace)).search(query)


@pytest.mark.parametrize(
    ("query", "better", "worse"),
    [
        ("who wrote the installer", "The installer was written in May.", "The installer was removed in May."),
        ("Europe cluster", "The European cluster is slow.", "The Asian cluster is slow."),
        ("kubernets upgrade", "The Kubernetes upgrade failed.", "The database upgrade failed."),
        ("3 replicas", "It runs three replicas.", "It runs spare replicas."),
        ("windows", "It fails on windows.", "It fails on window."),
        ("what kind of cache", "The cache is small.", "The kind is small."),
        ("no such file", "There is no such file here.", "There is a big file here."),
        ("端口是多少", "端口是 9090。", "端口是开的。"),
        ("postgres port", "The Postgres Port is 5432, as the team set it last spring.", "The postgres portal."),
        ("Europe rules", "The rules for Europe were set by the team last spring.", "European rules."),
        ("timeout of Redis", "Redis waits long.", "timeout waits long."),
    ],
)
@pytest.mark.parametrize("better_first", [True, False])
def test_the_better_passage_comes_first(world, query, better, worse, better_first):
    texts = (better, worse) if better_first else (worse, better)
    assert search(world, query, *texts).hits[0].text == better


@pytest.mark.parametrize(("query", "text"), [("staging", "They are staying."), ("postgersql", "We use postgresql.")])
def test_a_near_form_is_shown_but_is_never_found(world, query, text):
    answer = search(world, query, text)
    assert (answer.verdict, answer.missing, [hit.text for hit in answer.hits]) == ("weak", [query], [text])


def test_an_irregular_form_alone_leads_to_its_passage(world):
    assert [hit.text for hit in search(world, "wrote", "It was written.", "It was read.").hits] == ["It was written."]


def test_a_word_that_the_files_have_is_not_respelled(world):
    answer = search(world, "staging", "They are staying.", "It runs in staging.")
    assert (answer.verdict, [hit.path for hit in answer.hits]) == ("found", ["1.md"])


@pytest.mark.parametrize("query", ["port", "40401"])
def test_short_words_and_numbers_are_not_respelled(world, query):
    assert search(world, query, "post 40402").hits == []


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("how large is the upload limit", "The upload limit is set per tenant.\nThe upload limit is 25 MB."),
        ("备份保留多久", "备份保留策略由运维决定。\n备份保留 30 天。"),
    ],
)
def test_of_equal_sentences_the_one_with_the_number_is_cited(world, query, text):
    assert search(world, query, text).hits[0].line == 2


@pytest.mark.parametrize(("query", "text"), [("redis", "We redirect"), ("port", "Use portrait"), ("auth", "An author")])
def test_a_word_that_merely_starts_alike_is_not_remembered(world, query, text):
    world.remember("k", text)
    assert world.call("memory_search", query=query).entries == []


def test_an_answer_does_not_depend_on_what_was_deleted(world):
    library = Library(world.app, str(world.workspace))
    texts = ["the gateway timeout is long", "a proxy timeout", *["gateway retries, gateway quota"] * 40]
    paths = [put(world.workspace / f"{number}.md", text) for number, text in enumerate(texts)]
    library.index()
    for path in paths[2:]:
        path.unlink()
    after_deleting = library.search("gateway timeout quota")
    library.index(rebuild=True)
    fresh = library.search("gateway timeout quota")
    assert (after_deleting.verdict, after_deleting.hits) == (fresh.verdict, fresh.hits)


def test_chinese_is_found_without_rjieba(world, monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    put(world.workspace / "代理.md", "网关的超时是 45 秒。\n")
    put(world.workspace / "缓存.md", "缓存在夜里清空。\n")
    found = world.run("search", "网关的超时是多少", "--json").json
    assert (found["verdict"], found["hits"][0]["path"]) == ("found", "代理.md")


def test_what_is_highlighted_is_whole_words_and_whole_runs():
    assert matched_words("金额要加千分位, then Retries", "千分位 retry") == ["Retries", "千分位"]
