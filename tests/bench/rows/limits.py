"""Bodies past a limit, from the backend and from the peer, with each function's address space capped."""

import json

from rig.conversations import expect, inbound, indication, read
from rig.documents import KB, MIB, task_of
from rig.instance import Invocation
from rig.report import mb, ms, table
from rig.stack import Stack, deploy, request

CAP = 128_000_000
# Lambda takes no request over 6 MB.
BODIES = {
    "5 MB of numbers": "[" + "0," * 2_500_000 + "0]",
    "One byte too many": '"' + "x" * (2 * MIB + 1 - len('{"data":""}')) + '"',
    "65 levels": "[" * 64 + "]" * 64,
    "A million levels": "[" * 1_000_000 + "]" * 1_000_000,
    "2 MB of numbers, then 65 levels": "[" + "0," * 1_000_000 + "[" * 63 + "]" * 64,
    "2 MB of nested arrays": "[" + ",".join(["[" * 49 + "]" * 49] * 20_000) + "]",
}


async def measure(_quick: bool) -> None:
    rows = []
    async with deploy(memory_cap=CAP) as stack:
        # The refusals are timed warm, and this shows that the cap leaves room for real work.
        await inbound(stack, "fits", 1, task_of(5 * KB))
        await read(stack, "/v1/tasks/gridsz/ORG/fits")
        for n, (name, data) in enumerate(BODIES.items()):
            body = f'{{"data":{data}}}'
            write = request("PUT", "/v1/tasks/gridsz/ORG/refused", body, {"if-none-match": "*"})
            message = request("POST", "/equitri/gridsz/indication", body)
            answers = [refusal(await stack.invoke(*call)) for call in [("api", write), ("indication", message)]]
            rows.append([name, *answers, await fetched(stack, f"refused-{n}", body)])
        expect(404, await stack.invoke("api", request("GET", "/v1/tasks/gridsz/ORG/refused")))
        peaks = [max(it.peak_bytes() for it in stack.instances[name]) for name in ["api", "indication", "merge"]]
    header = ["Body", "The backend's write", "The peer's INDICATION", "The answer to our FETCH"]
    table(f"Refusals under a cap of {mb(CAP)}, in processor time", header, [*rows, ["Peak memory", *map(mb, peaks)]])


def refusal(invocation: Invocation) -> str:
    status = invocation.result["statusCode"]
    assert 400 <= status < 500, invocation.result
    return f"{status} `{json.loads(invocation.result['body'])['code']}`, {ms(invocation.processor_seconds)}"


async def fetched(stack: Stack, task: str, body: str) -> str:
    stack.outside.shown[task] = f'{{"updateCount":1,{body[1:]}'.encode()
    stack.invocations.clear()
    expect(202, await stack.invoke("indication", indication(task, 1)))
    await stack.settle()
    seconds = sum(invocation.processor_seconds for name, invocation in stack.invocations if name == "merge")
    [attention] = (await read(stack, f"/v1/tasks/gridsz/ORG/{task}/status"))["attention"]
    assert "the peer's answer is no task" in attention["message"], attention
    return f"`{attention['code']}`, {ms(seconds)}"
