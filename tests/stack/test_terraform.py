"""The manual's example of the module, applied with OpenTofu. `tests/run terraform` runs it."""

import json
import os
import re
import subprocess

import pytest
from conversations import TASK, outcome, receive, take, write
from deployment import BUS, ROOT
from emulator import REGION
from waiting import until

# The emulator's address is in the environment.
PROVIDER = """
provider "aws" {
  s3_use_path_style       = true
  skip_metadata_api_check = true
}
"""


@pytest.mark.terraform
def test_the_module_deploys_the_template_and_follows_a_new_configuration(built, outside):
    def tofu(*arguments):
        environment = built.emulator.environment | {"AWS_REGION": REGION, "TF_IN_AUTOMATION": "1"}
        result = subprocess.run(["tofu", *arguments], cwd=root, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    stack, root = built, built.tree.parent
    [example] = re.findall(r"```hcl\n(.*?)```", (ROOT / "docs/operating/aws.md").read_text(), re.DOTALL)
    (root / "main.tf").write_text(PROVIDER + example)
    stack.aws("s3").create_bucket(Bucket="my-builds", CreateBucketConfiguration={"LocationConstraint": REGION})
    assert f'"{BUS}"' in example

    tofu("fmt", "-check", "-diff", "equitri/infra/terraform")
    tofu("init", *([f"-plugin-dir={os.environ['TOFU_PLUGINS']}"] if "TOFU_PLUGINS" in os.environ else []))
    tofu("apply", "-auto-approve")
    stack.find_gateway()

    assert json.loads(tofu("output", "-json", "url")) == stack.output("Url")
    receive(stack, outside, "by-tofu")
    outside.wait_for("POST", "/orders/by-tofu")
    operation = write(stack, "PATCH", "gridsz/ORG/by-tofu", {"status": "PLANNED"}, {"If-Match": "*"})
    outside.wait_for("POST", "/peer/indication", taskId="by-tofu", updateCount=2)
    assert take(stack, outside, "gridsz", "by-tofu") == TASK | {"status": "PLANNED", "updateCount": 2}
    assert outcome(stack, operation) == "confirmed"
    tofu("plan", "-detailed-exitcode")

    with stack.config.open("a") as config:
        config.write('\n[api.keys.auditor]\nsecret = "plain:auditor-0123456789"\naccess = "read"\n')
    stack.build("--no-compile")
    tofu("apply", "-auto-approve")
    until("the new key", lambda: stack.call("auditor-0123456789", "GET", "/v1/tasks/gridsz/ORG/by-tofu").status == 200)
