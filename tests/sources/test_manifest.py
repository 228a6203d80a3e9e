import sys

import pytest

from skilldeck.sources import read_source
from skilldeck.sources.code import source_digest

HEAD = "skill:\n  id: probe\n  description: Probes.\n"
SEARCH = """
    skill:
      id: doc_search
      name: 文档检索
      version: 1.10
      description: >
        在知识库中检索相关片段。
      keywords: [文档，检索, 2024]
      tags: rag
      input_schema:
        query: { type: string, description: 检索词或问题 }
        top_k: { type: integer, default: 5, examples: [3] }
        since: { type: string, default: 2025-01-01 }
      output_schema:
        results: { type: array }
      dependencies: [embedding_provider]
      permissions:
      entry: search.py:search
      files: [stopwords.txt]
      effect: read
      approval: no
"""


def only(source):
    [definition] = read_source(source).definitions
    return definition.skill


@pytest.fixture
def search(write):
    write("search.py", "raise SystemExit('imported')\ndef search(query, top_k, since): ...")
    write("stopwords.txt", "的")
    return write("search.yaml", SEARCH)


def test_a_manifest_is_read_as_written_without_importing_its_code(search):
    skill = only(search)
    assert (skill.id, skill.version, skill.effect, skill.approval) == ("doc_search", "1.10", "read", False)
    assert (skill.keywords, skill.tags, skill.permissions) == (("文档", "检索", "2024"), ("rag",), ())
    assert skill.input_schema["required"] == ["query"]
    assert skill.input_schema["properties"]["since"]["default"] == "2025-01-01"
    assert skill.body == {"entry": "search.py:search"}
    assert set(skill.files) == {"search.py", "stopwords.txt"}
    assert (skill.origin.file, skill.origin.line("input_schema.top_k")) == (str(search), 11)


def test_a_byte_order_mark_windows_line_ends_and_markers_change_nothing(search):
    clean = only(search)
    search.write_bytes(b"\xef\xbb\xbf" + (b"---\n" + search.read_bytes() + b"---\n").replace(b"\n", b"\r\n"))
    assert only(search).content_digest() == clean.content_digest()


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (HEAD + "  permisions: [a]", 4, "Did you mean 'permissions'"),
        (HEAD + "  effect：read\n  tags: [a]", 4, "full-width"),
        (HEAD + "  effect：read", 4, "full-width"),
        (HEAD + "  input_schema:\n    a: {type: string， description: x}", 5, "full-width '，'"),
        ("skill：\n  id: a\n", 1, "full-width"),
        ("skill:\n  id：a\n", 2, "full-width"),
        (HEAD + "  input_schema:\n    a: {type：string}", 5, "full-width"),
        (HEAD + "\teffect: read", 4, "tabs"),
        (HEAD + "  effect:read\n  tags: [a]", 4, "space after the colon"),
        (HEAD + "  name: Note: this", 4, "in quotes"),
        (HEAD + "  preset: {skill: a, arguments: {x: ${y}}}", 4, '"${y}"'),
        (HEAD + "  prompt: {{ text }}", 4, "quotes"),
        (HEAD + "  timeout: 5s", 4, "seconds with no unit"),
        (HEAD + "  input_schema: [city]", 4, "`name: { type: string }`"),
        (HEAD + "  input_schema:\n    a: {description: one, two}", 5, "comma"),
        (HEAD + "  id: again", 4, "also on line 2"),
        (HEAD + "  effect: reed", 4, "read, write"),
        (HEAD + "  timeout: 5s", 4, "a number"),
        (HEAD + "  timeout: 0", 4, "> 0"),
        (HEAD + "  rate_limit: often", 4, "10/minute"),
        (HEAD + "  version: one two", 4, "cannot be a version"),
        (HEAD + "  samples:\n    - input: {}\n    - outptu: 1", 6, "'output'"),
        (HEAD + "  samples:\n    - error: oops", 5, "client"),
        (HEAD + "  input_schema:\n    a: {type: string}\n    b: {type: strng}", 6, "string"),
        (HEAD + "  entry: gone.py:f", 4, "gone.py does not exist"),
        (HEAD + "  entry: code.py:serch", 4, "Did you mean 'search'"),
        (HEAD + "  entry: code.py", 4, "file.py:function"),
        (HEAD + "  entry: no_such_package.mod:f", 4, "cannot be found"),
        (HEAD + "  entry: json:lods", 4, "'loads'"),
        (HEAD + "  entry: code.py:search\n  prompt: hi", 5, "both"),
        (HEAD + "  model: local", 4, "prompt skill"),
        (HEAD + "  prompt: '{{ txt }}'\n  input_schema: {text: string}", 4, "Did you mean 'text'"),
        (HEAD + "  prompt: 'Shorten {text}'\n  input_schema: {text: string}", 4, "{{ text }}"),
        (HEAD + "  prompt: '{% if %}'", 4, "not a valid template"),
        (HEAD + "  preset: {skill: a}\n  effect: read", 5, "takes its `effect`"),
        (HEAD + "effect: read", 4, "Indent it"),
        (HEAD + "---\n" + HEAD, 5, "second YAML document"),
        (HEAD + "  name: !!python/object/apply:os.getcwd []", 4, "not supported"),
        (HEAD + "  name: a\x07", 4, "U+0007"),
        (HEAD + "  tags: &a [*a]", 4, "refers to nothing"),
        (HEAD + "  tags: " + "[" * 5000, 4, "levels of nesting"),
        (HEAD + "  name: &a x\n  tags: [" + "*a," * 101 + "]", 5, "100 aliases"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)), 7, "100,000 values"),
        (f"a: &a {'x' * 500_000}\nb: [{'*a,' * 50}]", 2, "100,000 values"),
        (HEAD + "  name:\u00a0a\n  tags: b", 4, "no-break space"),
        ("```yaml\n" + HEAD, 1, "fence"),
        ("skil:\n  id: a", 1, "Did you mean 'skill'"),
        ("skill:\n  id: a", 1, "`description` is missing"),
        (HEAD + "  input_schema:\n    a: {type: string, required: no}", 5, "Write true or false"),
        ("skill:\n  description: a", 1, "`id` is missing"),
        ("skill:\n  id: a@1\n  description: a", 2, "cannot be an id"),
        ("", None, "empty"),
        ((HEAD + "  name: 文档").encode("gbk"), 4, "UTF-8"),
        (HEAD + "#" * 1_000_001, None, "1,000,000 bytes"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_a_broken_manifest_is_refused_with_its_line_and_mend(write, refusal, text, line, words):
    write("code.py", "def search(): ...")
    path = write("probe.yaml", text)
    error = refusal(path)
    assert words in str(error)
    assert (error.file, error.line) == (str(path), line)


def test_anchors_and_merges_work(write):
    skill = only(write("a.yaml", HEAD + "  input_schema:\n    a: &n {type: integer}\n    b: {<<: *n, default: 2}"))
    assert skill.input_schema["properties"]["b"] == {"type": "integer", "default": 2}


def test_a_syntax_error_in_an_imported_module_names_that_module(write, refusal):
    write("main.py", "import helpers\ndef run(): ...")
    helpers = write("helpers.py", "x = 1\ndef broken(:")
    error = refusal(write("a.yaml", HEAD + "  entry: main.py:run"))
    assert (error.file, error.line) == (str(helpers), 2)


def test_code_is_imported_only_if_the_schema_must_come_from_it(write, refusal):
    code = write("main.py", "1 / 0\ndef bare(ctx, db): ...\ndef typed(n: int, db) -> str: ...")
    assert only(write("a.yaml", HEAD + "  entry: main.py:bare\n  dependencies: db")).input_schema["properties"] == {}
    typed = write("b.yaml", HEAD + "  entry: main.py:typed\n  dependencies: db")
    error = refusal(typed)
    assert ("ZeroDivisionError" in error.cause, error.file, error.line) == (True, str(code), 1)

    code.write_text("def typed(n: int, db) -> str: ...")
    skill = only(typed)
    assert (skill.input_schema["properties"], skill.output_schema) == ({"n": {"type": "integer"}}, {"type": "string"})


def test_a_module_entry_stores_a_digest_without_importing_the_package(write, tmp_path, monkeypatch):
    write("site/acme_probe/__init__.py", "raise SystemExit")
    module = write("site/acme_probe/tools.py", "def run(): return 1")
    monkeypatch.syspath_prepend(tmp_path / "site")
    skill = only(write("a.yaml", HEAD + "  entry: acme_probe.tools:run"))
    assert (skill.files, skill.body["source"]) == ({}, source_digest("acme_probe.tools:run"))
    assert "acme_probe" not in sys.modules
    module.write_text("def run(): return 2")
    assert source_digest("acme_probe.tools:run") not in (None, skill.body["source"])


def test_prompts_presets_and_system_prompts(write):
    template = "{% for n in range(2) %}{{ 文本 }}{% endfor %}"
    prompt = only(
        write("a.yaml", HEAD + f"  prompt: '{template}'\n  regenerations: 0\n  input_schema: {{文本: string}}")
    )
    assert (prompt.kind, prompt.effect, prompt.body) == ("prompt", "read", {"template": template, "regenerations": 0})

    preset = only(write("b.yaml", HEAD + "  preset: {skill: search, arguments: {zip: 007}}"))
    assert (preset.kind, preset.uses, preset.body["arguments"]) == ("preset", ("search",), {"zip": "007"})

    system = only(write("c.yaml", "system_prompt:\n  text: Be brief.\n  version: 2.0"))
    assert (system.id, system.kind, system.version) == ("system_prompt", "system_prompt", "2.0")
    assert system.body == {"text": "Be brief."}
