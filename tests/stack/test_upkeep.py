"""What docs/deploy.md and docs/runbook.md tell an operator to do. Each test leaves a stack that works."""

import re

from cfnlint.decode import cfn_yaml
from conversations import TASK, outcome, receive, take, write
from deployment import ROOT
from emulator import REGION
from waiting import until

RESTORED = "/v1/tasks/gridsz/ORG/restored"


def test_a_key_is_added_without_a_compiler_and_rotated_without_a_deployment(stack):
    def admitted(key):
        return stack.call(key, "GET", "/v1/links").status == 200

    secrets = stack.aws("secretsmanager")
    secrets.create_secret(Name="equitri/auditor", SecretString="first-key-0123456789")
    assert not admitted("first-key-0123456789")

    with stack.config.open("a") as config:
        config.write('\n[api.keys.auditor]\nsecret = "secretsmanager:equitri/auditor"\naccess = "read"\n')
    stack.build("--no-compile")
    stack.deploy()
    assert admitted("first-key-0123456789")

    secrets.put_secret_value(SecretId="equitri/auditor", SecretString="second-key-0123456789")
    until("the new key to be admitted", lambda: admitted("second-key-0123456789"))
    until("the old key to be refused", lambda: not admitted("first-key-0123456789"))


def test_the_stack_moves_to_a_restored_table(stack, outside):
    receive(stack, outside, "restored")
    until("the SYNC to be stored", lambda: stack.as_backend("GET", f"{RESTORED}/status").json["state"] == "in_sync")
    tables, old = stack.aws("dynamodb"), stack.output("TableName")
    tables.restore_table_to_point_in_time(SourceTableName=old, TargetTableName="restored", UseLatestRestorableTime=True)
    receive(stack, outside, "after-the-backup")

    stack.deploy("ExistingTable=restored")

    assert stack.output("TableName") == "restored"
    assert stack.as_backend("GET", "/v1/tasks/gridsz/ORG/after-the-backup").status == 404
    operation = write(stack, "PATCH", "gridsz/ORG/restored", {"status": "PLANNED"}, {"If-Match": "*"})
    outside.wait_for("POST", "/peer/indication", taskId="restored", updateCount=2)
    assert take(stack, outside, "gridsz", "restored") == TASK | {"status": "PLANNED", "updateCount": 2}
    assert outcome(stack, operation) == "confirmed"
    assert tables.describe_table(TableName=old)["Table"]["TableStatus"] == "ACTIVE"


def test_the_manuals_parent_template_is_packaged_with_every_function(stack):
    """The emulator does not apply SAM's transform to a nested stack, so this stops short of deploying it."""

    def stored(address):
        key = address.split("/parents/", 1)[1]
        return stack.aws("s3").get_object(Bucket="parents", Key=key)["Body"].read()

    [example] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/deploy.md").read_text(), re.DOTALL)
    parent, packaged = stack.tree.parent / "parent.yaml", stack.tree.parent / "packaged.yaml"
    parent.write_text(example)
    stack.aws("s3").create_bucket(Bucket="parents", CreateBucketConfiguration={"LocationConstraint": REGION})

    stack.emulator.sam("package", "--template", parent, "--s3-bucket", "parents", "--output-template-file", packaged)

    connector = cfn_yaml.load(packaged)["Resources"]["Connector"]["Properties"]
    child = cfn_yaml.loads(stored(connector["Location"]).decode())
    assert connector["Parameters"].keys() <= child["Parameters"].keys()
    assert re.search(r"Connector\.Outputs\.(\w+)", example)[1] in child["Outputs"]
    parts = [resource["Properties"] for resource in child["Resources"].values()]
    zips = {path.read_bytes() for path in stack.tree.glob("target/zips/*.zip")}
    assert len(zips & {stored(part["CodeUri"]) for part in parts if "CodeUri" in part}) == len(zips) == 8
    assert [b"Resources:" in stored(part["TemplateURL"]) for part in parts if "TemplateURL" in part] == [True, True]
