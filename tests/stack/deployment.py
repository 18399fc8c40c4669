"""The real template and the real functions, deployed as docs/operating/aws.md says."""

import http.client
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from waiting import until

ROOT = Path(__file__).resolve().parents[2]
STACK = "equitri"
BUS = "orders"
SECRETS = {
    "equitri/api-key": "key-of-the-backend-0123456789",
    "equitri/peer-token": "token-of-the-peer-0123456789",
    "equitri/our-token": "token-of-ours-0123456789",
    "equitri/client-secret": "a+b/c=d%e:f-0123456789",
    "equitri/signing": "whsec_c3RhY2stdGVzdC1zaWduaW5nLXNlY3JldC0wMTIz",
    "equitri/erp-client-secret": "secret-at-the-erp-0123456789",
    "equitri/erp-webhook": "signs-the-webhooks-0123456789",
    "payroll/token": "outside-the-prefix-0123456789",
}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def erp_settings(erp_url):
    """The map, backend and source of examples/erp, with their secrets in Secrets Manager."""
    text = (ROOT / "examples/erp/equitri.toml").read_text().split("# All below")[0]
    text = text.replace("env:ERP_CLIENT_SECRET", "secretsmanager:equitri/erp-client-secret")
    text = text.replace("env:WEBHOOK_SECRET", "secretsmanager:equitri/erp-webhook")
    return text.replace("http://127.0.0.1:8082", erp_url)


class Deployment:
    def __init__(self, emulator, outside_url, erp_url):
        self.emulator = emulator
        self.aws = emulator.client
        self.port = emulator.port
        # A copy of the tree, so that the test leaves the developer's own zips alone.
        self.tree = emulator.directory / "equitri"
        shutil.copytree(ROOT / "infra", self.tree / "infra")
        self.config = shutil.copytree(Path(__file__).parent / "config", self.tree / "config") / "equitri.toml"
        self.config.write_text(self.config.read_text().replace("OUTSIDE", outside_url) + erp_settings(erp_url))

    def compile(self):
        """Unoptimised, unless STACK_ZIPS names the output of infra/build.py: then its programs run."""
        if "STACK_ZIPS" not in os.environ:
            return self.build("--debug")
        shutil.copytree(Path(os.environ["STACK_ZIPS"]) / "programs", self.tree / "target/zips/programs")
        return self.build("--no-compile")

    def build(self, how):
        command = [sys.executable, ROOT / "infra/build.py", how, self.config.parent, "--out", self.tree / "target/zips"]
        subprocess.run(command, check=True)

    def deploy(self, *parameters):
        self.emulator.sam(
            *("deploy", "--template", self.tree / "infra/template.yaml", "--stack-name", STACK, "--resolve-s3"),
            *("--capabilities", "CAPABILITY_IAM", "--no-progressbar"),
            *("--parameter-overrides", f"EventBus={BUS}", *parameters),
        )
        self.find_gateway()

    def find_gateway(self):
        self.gateway = f"/_aws/execute-api/{self.resource('Gateway')}/$default"

    def resource(self, name):
        detail = self.aws("cloudformation").describe_stack_resource(StackName=STACK, LogicalResourceId=name)
        return detail["StackResourceDetail"]["PhysicalResourceId"]

    def output(self, name):
        [stack] = self.aws("cloudformation").describe_stacks(StackName=STACK)["Stacks"]
        return next(output["OutputValue"] for output in stack["Outputs"] if output["OutputKey"] == name)

    def as_backend(self, method, path, body=None, headers=None):
        return self.call(SECRETS["equitri/api-key"], method, path, body, headers)

    def as_peer(self, method, path, body=None):
        return self.call(SECRETS["equitri/peer-token"], method, path, body)

    def call(self, *request):
        """Repeats after a 503, as any caller should: on a busy machine the emulator misses the SDK's timeouts."""
        return until(f"an answer to {request[1:3]}", lambda: (a := self.call_once(*request)).status != 503 and a)

    def call_once(self, token, method, path, body=None, headers=None):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", **(headers or {})}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, self.gateway + path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def in_flight(self, queue):
        name = "ApproximateNumberOfMessagesNotVisible"
        found = self.aws("sqs").get_queue_attributes(QueueUrl=self.resource(queue), AttributeNames=[name])
        return int(found["Attributes"][name])

    def log_lines(self):
        pages = self.aws("logs").get_paginator("filter_log_events").paginate(logGroupName=f"/equitri/{STACK}")
        return [event["message"] for page in pages for event in page["events"]]
