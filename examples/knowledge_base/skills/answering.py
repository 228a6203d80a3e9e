"""知识库问答的各个步骤。"""

import re
from pathlib import Path

from skilldeck import skill

LEAST_OVERLAP = 1
MOST_POINTS = 3


def terms(text: str) -> set[str]:
    """中文不以空格分词，所以取相邻的两个字。"""
    return set(re.findall(r"(?=([\u4e00-\u9fff]{2}))", text)) | set(re.findall(r"[a-z]+", text.lower()))


def best_matches(query: str, texts: list[str]) -> list[str]:
    """与问题的重合度至少达到最佳者一半的文本，最相关的在前。"""
    overlaps = {text: len(terms(query) & terms(text)) for text in texts}
    enough = max([LEAST_OVERLAP, *(overlap / 2 for overlap in overlaps.values())])
    return sorted((text for text in overlaps if overlaps[text] >= enough), key=lambda text: -overlaps[text])


def doc_search(query: str, top_k: int, documents: str) -> dict:
    sources = {
        text.strip(): f"{file.name} · {heading}"
        for file in sorted(Path(documents).glob("*.md"))
        for heading, text in re.findall(r"^## (.+)\n([^#]+)", file.read_text("utf-8"), re.MULTILINE)
    }
    return {"results": [{"source": sources[text], "text": text} for text in best_matches(query, [*sources])[:top_k]]}


@skill(effect="read", hidden=True)
def extract_key_points(question: str, passages: list[dict]) -> dict[str, list[str]]:
    """返回片段中能回答问题的要点。检索到片段之后使用。

    参数：
        question: 用户的问题。
        passages: doc_search 返回的片段。
    """
    sentences = [sentence for passage in passages for sentence in re.findall(r"[^。]+。?", passage["text"])]
    return {"points": best_matches(question, sentences)[:MOST_POINTS]}


@skill(effect="read", hidden=True)
def fill_answer_template(points: list[str], sources: list[str]) -> str:
    """把要点和出处套入模板，返回最终答复。要点确定之后使用。

    参数：
        points: 每条一句话的要点。
        sources: 各片段的出处。
    """
    numbered = (f"{number}. {point}" for number, point in enumerate(points, 1))
    return "\n".join(["【要点】", *numbered, f"【出处】{'；'.join(sources)}"])


@skill(effect="read", hidden=True)
def general_qa(question: str) -> str:
    """返回不依据文档的通用答复。知识库中检索不到内容时使用。

    参数：
        question: 用户的问题。
    """
    return f"知识库中没有与“{question}”相关的内容，请咨询行政部。"
