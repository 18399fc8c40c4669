"""A stand-in for a ticket system. It answers 204 to a cancellation, and does not take it."""

from datetime import UTC, datetime
from urllib.parse import unquote


class Tickets:
    def __init__(self):
        self.all = []
        self.is_down = False
        # By method: what happens in place of its next answer, which is then lost.
        self.instead_of_answer = {}

    def of(self, task_id):
        return [ticket for ticket in self.all if ticket.get("external") == f"ORG-{task_id}"]

    def save(self, ticket, **fields):
        ticket |= fields | {"updated": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
        return ticket

    def make(self, **fields):
        ticket = self.save({"id": len(self.all), "files": []}, **fields)
        self.all.append(self.save(ticket, created=ticket["updated"]))
        return ticket

    def attach(self, ticket, name, content):
        self.save(ticket, files=[*ticket["files"], {"id": len(ticket["files"]), "name": name, "content": content}])

    def answer(self, request, path):
        if self.is_down:
            return 503, None
        answer = self.act(request, [unquote(part) for part in path])
        if instead := self.instead_of_answer.pop(request.method, None):
            instead()
            return 504, None
        return answer

    def act(self, request, path):
        match request.method, path:
            case "POST", ["new"]:
                return 201, self.make(**request.json)
            case "POST", [number, "files"]:
                self.attach(self.all[int(number)], **request.json)
                return 204, None
            case "GET", [number, "files", file]:
                return 200, self.all[int(number)]["files"][int(file)]
            case "GET", ["with", key]:
                return 200, [ticket for ticket in self.all if ticket.get("external") == key]
            case "GET", ["since", time]:
                return 200, [ticket for ticket in self.all if ticket["updated"] >= time]
            case "GET", [number]:
                return 200, self.all[int(number)]
            case "PUT", [number]:
                self.save(self.all[int(number)], **{k: v for k, v in request.json.items() if v != "CANCELLED"})
                return 204, None
        return 404, None
