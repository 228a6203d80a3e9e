"""A registry in memory, for the search index to follow."""

from skilldeck.core.skill import Skill


class MemoryFeed:
    def __init__(self, *skills):
        self.name = "one"
        self.skills = {}
        self.changes = []
        self.hints = []
        self.put(*skills)

    def put(self, *skills):
        for skill in skills:
            self.skills[skill.id] = skill
            self.changes.append(skill.id)

    def remove(self, skill_id):
        self.skills.pop(skill_id, None)
        self.changes.append(skill_id)

    def hint(self, skill_id, source, *requests):
        for request in requests:
            self.hints.append((len(self.hints) + 1, skill_id, source, request))
        self.changes.append(None)

    def identity(self):
        return self.name

    def revision(self):
        return len(self.changes)

    def changed_since(self, revision):
        return ((name, self.skills.get(name)) for name in dict.fromkeys(self.changes[revision:]) if name)

    def hints_since(self, cursor):
        return iter(self.hints[cursor:])


def everyday_skills():
    descriptions = {
        "get_weather": "Returns the weather forecast for a city.",
        "send_email": "Sends an email to a recipient.",
        "order_status": "Looks up where an order is.",
        "play_music": "Plays a song or an album.",
        "book_hotel": "Reserves a hotel room.",
        "convert_currency": "Converts an amount between currencies.",
        "translate_text": "Translates text into another language.",
        "find_recipe": "Finds a recipe by its ingredients.",
        "set_alarm": "Sets an alarm for a time.",
        "stock_quote": "Returns the price of a stock.",
        "doc_search": "在知识库中检索相关片段。",
        "leave_request": "提交员工的请假申请。",
    }
    return [Skill(name, description, version="1.0.0") for name, description in descriptions.items()]
