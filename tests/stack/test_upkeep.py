"""What the pages in docs/operating tell an operator to do. Each test leaves a stack that works."""

import random
import re
import subprocess

import pytest
from cfnlint.decode import cfn_yaml
from conversations import TASK, announce, outcome, receive, take, write
from deployment import ROOT
from emulator import REGION
from machine import equitri, served
from waiting import until

RESTORED = "/v1/tasks/gridsz/ORG/restored"
LINK_WITH_FILES = """
[links.with-files]
url = "{url}/peer"
system_id = "ERP"
accept_tokens = ["secretsmanager:equitri/peer-token"]
auth.token = "secretsmanager:equitri/our-token"
files.mode = "url"
"""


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


def test_the_stack_moves_to_a_restored_table_and_makes_no_second_order(stack, outside):
    def action(task_id, state):
        return stack.as_backend("GET", f"/v1/deliveries?kind=action&taskId={task_id}&state={state}").json["items"]

    receive(stack, outside, "restored")
    until("the SYNC to be stored", lambda: stack.as_backend("GET", f"{RESTORED}/status").json["state"] == "in_sync")
    until("the order", lambda: action("restored", "completed"))
    tables, old = stack.aws("dynamodb"), stack.output("TableName")
    tables.restore_table_to_point_in_time(SourceTableName=old, TargetTableName="restored", UseLatestRestorableTime=True)
    receive(stack, outside, "after-the-backup")
    until("the order after the backup", lambda: action("after-the-backup", "completed"))

    stack.deploy("ExistingTable=restored")

    assert stack.output("TableName") == "restored"
    assert stack.as_backend("GET", "/v1/tasks/gridsz/ORG/after-the-backup").status == 404
    operation = write(stack, "PATCH", "gridsz/ORG/restored", {"status": "PLANNED"}, {"If-Match": "*"})
    outside.wait_for("POST", "/peer/indication", taskId="restored", updateCount=2)
    assert take(stack, outside, "gridsz", "restored") == TASK | {"status": "PLANNED", "updateCount": 2}
    assert outcome(stack, operation) == "confirmed"
    assert tables.describe_table(TableName=old)["Table"]["TableStatus"] == "ACTIVE"

    announce(stack, outside, "after-the-backup", TASK, 2)
    [in_question] = until("the action to ask for a person", lambda: action("after-the-backup", "unknown"))
    assert stack.as_backend("GET", "/v1/health").json["restore"]["state"] == "unsettled"
    finding = {"state": "completed", "reference": "order-for-after-the-backup"}
    assert stack.as_backend("POST", f"/v1/deliveries/{in_question['id']}/resolve", finding).status == 200
    assert stack.as_backend("POST", "/v1/restore/settle").json["restore"]["state"] == "settled"
    receive(stack, outside, "after-settling")
    until("a new order", lambda: action("after-settling", "completed"))
    assert len(outside.received("POST", "/orders/after-the-backup")) == 1


def test_one_machines_data_moves_to_the_stack_with_its_unfinished_work(stack, outside, tmp_path):
    def actions(connector):
        found = connector.as_backend("GET", "/v1/deliveries?kind=action&taskId=moved").json["items"]
        return [action["reference"] for action in found if action["state"] == "completed"]

    data, task = tmp_path / "data", TASK | {"survey": random.Random(1).randbytes(300_000).hex()}
    note = "/v1/tasks/with-files/ORG/moved/attachments/note"
    with stack.config.open("a") as config:
        config.write(LINK_WITH_FILES.format(url=outside.url))
    with served(stack, data) as machine:
        assert machine.as_backend("POST", "/v1/links/with-files/pause").status == 200
        write(machine, "PUT", "with-files/ORG/moved", {"status": "NEW"}, {"If-None-Match": "*"})
        assert machine.as_backend("PUT", f"{note}?name=note.json", "a note").status == 202
        receive(machine, outside, "moved", task)
        until("the work order", lambda: actions(machine))
        assert machine.as_backend("POST", "/v1/links/gridsz/pause").status == 200
        operation = write(machine, "PATCH", "gridsz/ORG/moved", {"status": "PLANNED"}, {"If-Match": "*"})

    move = ("move", "--data", data, "--table", "moved")
    assert "the folder holds files" in equitri(stack, *move).stderr
    moved = equitri(stack, *move, "--bucket", stack.output("BucketName"))
    assert moved.returncode == 0, moved.stderr
    stack.build("--no-compile")
    stack.deploy("ExistingTable=moved")

    assert stack.as_backend("GET", "/v1/health").json["restore"] is None
    assert stack.as_backend("POST", "/v1/links/gridsz/resume").status == 200
    outside.wait_for("POST", "/peer/indication", taskId="moved", updateCount=2)
    assert take(stack, outside, "gridsz", "moved") == task | {"status": "PLANNED", "updateCount": 2}
    assert outcome(stack, operation) == "confirmed"
    announce(stack, outside, "moved", task, 3)
    outside.wait_for("PUT", "/peer/ORG/tasks/moved", updateCount=3)
    assert actions(stack) == ["order-for-moved"]
    assert len(outside.received("POST", "/orders/moved")) == 1
    assert stack.as_backend("GET", note).json == "a note"

    tables = stack.aws("dynamodb")
    assert tables.describe_table(TableName="moved")["Table"]["DeletionProtectionEnabled"]
    assert tables.describe_time_to_live(TableName="moved")["TimeToLiveDescription"]["AttributeName"] == "expires"
    backups = tables.describe_continuous_backups(TableName="moved")["ContinuousBackupsDescription"]
    assert backups["PointInTimeRecoveryDescription"]["PointInTimeRecoveryStatus"] == "ENABLED"
    again = equitri(stack, "serve", "--config", stack.config, "--data", data, "--listen", "127.0.0.1:0")
    assert "was moved to the table moved" in again.stderr


def test_the_stack_joins_the_users_network_and_domain(stack, outside):
    """The emulator passes over a function's VpcConfig, and routes no traffic by a domain."""
    ec2, domain = stack.aws("ec2"), "equitri.example.com"
    network = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnets = [ec2.create_subnet(VpcId=network, CidrBlock=f"10.0.{n}.0/24")["Subnet"]["SubnetId"] for n in (1, 2)]
    group = ec2.create_security_group(VpcId=network, GroupName="erp", Description="erp")["GroupId"]
    certificate = stack.aws("acm").request_certificate(DomainName=domain)["CertificateArn"]

    with pytest.raises(subprocess.CalledProcessError):
        stack.deploy(f"Subnets={subnets[0]}")
    own = {"Subnets": ",".join(subnets), "SecurityGroups": group, "DomainName": domain, "CertificateArn": certificate}
    stack.deploy(*(f"{name}={value}" for name, value in own.items()))

    [mapping] = stack.aws("apigatewayv2").get_api_mappings(DomainName=domain)["Items"]
    assert (mapping["ApiId"], mapping["Stage"]) == (stack.resource("Gateway"), "$default")
    assert stack.output("Url") == f"https://{domain}"
    assert stack.output("DomainTarget") and stack.resource("KeepAwake")
    receive(stack, outside, "in-a-network")


def test_the_manuals_parent_template_is_packaged_with_every_function(stack):
    """The emulator does not apply SAM's transform to a nested stack, so this stops short of deploying it."""

    def stored(address):
        key = address.split("/parents/", 1)[1]
        return stack.aws("s3").get_object(Bucket="parents", Key=key)["Body"].read()

    [example] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/operating/aws.md").read_text(), re.DOTALL)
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
    assert [b"Resources:" in stored(part["TemplateURL"]) for part in parts if "TemplateURL" in part] == [True] * 3
