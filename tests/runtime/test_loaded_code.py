"""What a skill's code holds on to: modules of old versions, and in a forked child, the parent's sockets."""

import gc
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.commands import write

from skilldeck import skill

NUMBERED = """
    from skilldeck import skill

    MARK = {mark!r}
    calls = []

    @skill(effect="read", id={id!r})
    def which() -> list:
        calls.append(1)
        return [{number}, len(calls)]
    """


def loaded_with(mark):
    gc.collect()
    return sum(vars(module).get("MARK") == mark for name, module in list(sys.modules.items()) if "_skilldeck" in name)


def upgrade(deck, tmp_path, number, skill_id="which"):
    deck.add(write(tmp_path, {"s.py": NUMBERED.format(mark=str(tmp_path), id=skill_id, number=number)}) / "s.py")


def test_old_versions_are_unloaded_but_one_in_use_keeps_its_state(deck, tmp_path):
    for number in range(12):
        upgrade(deck, tmp_path, number)
        assert deck.call("which").output[0] == number
        assert deck.call("which@1.0.0").output == [0, number + 2]
    assert loaded_with(str(tmp_path)) == 5  # four that ran, and the one that was read last
    assert deck.call("which@1.0.1").output == [1, 1]


def test_removed_skills_are_unloaded(deck, tmp_path):
    for number in range(6):
        upgrade(deck, tmp_path, number, f"skill_{number}")
        assert deck.call(f"skill_{number}").output == [number, 1]
        deck.remove(f"skill_{number}")
    assert loaded_with(str(tmp_path)) == 2  # the last that ran, and the last that was read


def test_a_call_under_way_keeps_its_modules(make_deck, tmp_path):
    began, go_on = threading.Event(), threading.Event()
    deck = make_deck(dependencies={"events": (began, go_on)})
    code = """
        from skilldeck import skill

        @skill(effect="read", dependencies=["events"], timeout=60)
        def which(events, wait: bool = False) -> int:
            import helper
            if wait:
                helper.state = "set"
                events[0].set()
                events[1].wait(60)
            import helper as again
            return len(again.state)
        """
    outputs = []
    caller = threading.Thread(target=lambda: outputs.append(deck.call("which", {"wait": True}).output))
    for number in range(7):
        deck.add(write(tmp_path, {"s.py": code, "helper.py": f"state = ''  # {number}"}) / "s.py")
        if number == 0:
            caller.start()
            assert began.wait(30)
        else:
            assert deck.call("which").output == 0
    gc.collect()
    go_on.set()
    caller.join()
    assert outputs == [3]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells which sockets listen")
def test_an_isolated_call_holds_no_served_socket_but_keeps_its_dependencies(make_deck):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        accepted, _ = server.accept()
        deck = make_deck(dependencies={"line": client})

        @skill(effect="read", isolation="process", dependencies=["line"])
        def look(line) -> list:
            line.sendall(b"hello")
            return [Path(f"/dev/fd/{each.fileno()}").is_socket() for each in (server, accepted, line)]

        deck.add(look)
        with accepted:
            assert deck.call("look").output == [False, False, True]
            assert accepted.recv(5) == b"hello"


def test_an_isolated_call_dies_with_its_parent(tmp_path):
    program = """
        import time
        from skilldeck import Deck, skill

        @skill(isolation="process", timeout=120)
        def slow() -> None:
            print("begun", flush=True)
            time.sleep(100)

        deck = Deck()
        deck.add(slow)
        deck.call("slow")
        """
    write(tmp_path, {"program.py": program})
    with subprocess.Popen([sys.executable, "program.py"], cwd=tmp_path, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"begun\n"
        parent.kill()
        assert parent.communicate(timeout=30)[0] == b""  # the pipe ends only when the child has gone too
