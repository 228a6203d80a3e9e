import pytest
from support.service import until


def greeting(word, skill_id="greet"):
    manifest = f"skill:\n  id: {skill_id}\n  description: Greet.\n  entry: greet.py:greet\n  effect: read\n"
    return {"files": {"greet.yaml": manifest, "greet.py": f"def greet():\n    return {word!r}\n"}}


def ids(response):
    return [skill["id"] for skill in response.json()]


def test_listing_paging_and_search(shop):
    ann = shop.client("ann")
    assert ids(ann.get("/v1/skills?limit=2")) == ["echo", "order_status"]
    assert ids(ann.get("/v1/skills?after=order_status")) == ids(ann.get("/v1/skills?tag=money")) == ["refund"]
    assert ids(ann.get("/v1/skills?q=delivery"))[0] == ids(ann.get("/v1/skills?q=订单"))[0] == "order_status"
    assert ids(ann.get("/v1/skills?q=order&tag=money")) == ["refund"]
    assert "order_status" in ann.get("/v1/skills/order_statos").json()["error"]["mend"]


@pytest.mark.parametrize("skill_id", ["greet", "问候/v2"])
def test_a_skills_life_is_audited(shop, skill_id):
    root, ann, url = shop.client("root", "admin"), shop.client("ann"), f"/v1/skills/{skill_id}"

    def called(**body):
        return ann.post(f"{url}/calls", json=body).json()

    for word in ("hello", "你好"):
        [added] = root.post("/v1/skills", json=greeting(word, skill_id)).json()
    assert (added["version"], called()["output"], called(version="1.0.0")["output"]) == ("1.0.1", "你好", "hello")
    assert root.get(url).json()["origin"] == "upload:greet.yaml"
    assert "+    return '你好'" in root.get(f"{url}/diff").json()["files"]["greet.py"]
    assert ann.get(f"{url}/diff").json()["files"] == {}

    assert root.post(f"{url}/rollback").json()["version"] == "1.0.0"
    assert [(each["state"], each["active"]) for each in ann.get(f"{url}/versions").json()] == [
        ("released", True),
        ("rolled_back", False),
    ]
    root.post(f"{url}/activate", json={"version": "1.0.1"})
    root.post(f"{url}/disable")
    assert called()["error"]["kind"] == "unavailable"
    root.post(f"{url}/enable")
    assert called()["output"] == "你好"
    root.delete(url).raise_for_status()
    assert ann.get(url).status_code == 404
    records = [each for each in reversed(root.get("/v1/audit").json()) if each["subject"] == skill_id]
    assert [each["action"] for each in records] == ["add", "add", "rollback", "activate", "disable", "enable", "remove"]
    assert {each["actor"] for each in records} == {"root"}


def test_a_bad_upload_names_its_file_and_line_and_registers_nothing(shop):
    root = shop.client("root", "admin")
    files = greeting("hello")["files"] | {"a/bad.yaml": "skill:\n  id: bad\n  description: x\n  efect: read\n"}
    error = root.post("/v1/skills", json={"files": files}).json()["error"]
    assert (error["file"], error["line"]) == ("upload:a/bad.yaml", 4)
    assert root.get("/v1/skills/greet").status_code == 404


def test_an_upload_stays_in_its_folder(shop, tmp_path):
    root = shop.client("root", "admin")
    for name in ("../out.yaml", str(tmp_path / "out.yaml"), "", "a\\..\\b", "x" * 5000):
        response = root.post("/v1/skills", json={"files": {name: "x"}})
        assert response.status_code == 400 and "cannot" in response.json()["error"]["message"]
    assert not (tmp_path / "out.yaml").exists()


def test_marked_runs_become_an_eval(shop):
    ann, root = shop.client("ann"), shop.client("root", "admin")
    assert "no cases" in root.post("/v1/evals").json()["error"]["message"]
    runs = [ann.post("/v1/runs", json={"request": f"Where is A-{n}?"}).json()["id"] for n in range(3)]
    assert ann.post(f"/v1/runs/{runs[0]}/mark", json={"mark": "good", "confirm": True}).status_code == 403
    assert ann.post(f"/v1/runs/{runs[0]}/mark", json={"mark": "good"}).json()["state"] == "draft"
    root.post(f"/v1/cases/{runs[0]}/review", json={"state": "confirmed"}).raise_for_status()
    root.post(f"/v1/runs/{runs[1]}/mark", json={"mark": "good", "confirm": True}).raise_for_status()
    correction = {
        "mark": "bad",
        "calls": [{"skill": "order_status", "arguments": {"order_id": "B-9"}}],
        "confirm": True,
    }
    assert root.post(f"/v1/runs/{runs[2]}/mark", json=correction).json()["mark"] == "corrected"

    eval_id = root.post("/v1/evals").json()["id"]
    until(lambda: root.get(f"/v1/evals/{eval_id}").json()["status"] == "done")
    [row] = ann.get("/v1/accuracy?skill=order_status").json()
    assert (row["model"], row["version"], row["passed"]["count"], row["passed"]["total"]) == (
        "test:shop",
        "1.0.0",
        2,
        3,
    )
    for page in (f"/evals/{eval_id}", "/insights", "/skills/order_status"):
        assert "67%" in root.get(page).text
