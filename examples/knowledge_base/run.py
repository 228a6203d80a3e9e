"""依据 documents/ 中的文档回答问题：检索 → 提取要点 → 套用模板。"""

import argparse
import sys
from pathlib import Path

from skilldeck import Deck

HERE = Path(__file__).parent
QUESTIONS = ["出差的住宿标准是多少？", "年假有几天？", "怎样泡绿茶？"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("questions", nargs="*", default=QUESTIONS, help="要问的问题。")
parser.add_argument("--model", help="由这个模型提取要点，例如 local 或 ollama:qwen3。")
options = parser.parse_args()

with Deck(HERE / ".skilldeck", options.model, dependencies={"documents": HERE / "documents"}) as deck:
    deck.add(HERE / "skills")
    if options.model:
        deck.add(HERE / "with_model", draft=True)
    for question in options.questions:
        run = deck.call("knowledge_qa", {"question": question})
        if run.error:
            sys.exit(run.error.message)
        print(f"问：{question}\n{run.output}\n")
