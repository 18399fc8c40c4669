"""A program that was written against a release keeps working, unless CHANGELOG.md names the break.

tests/fixtures/released has a record of each release.
"""

import json
import shutil
from pathlib import Path

import jsonpatch
import pytest
from released import changelog, record, settings
from released.compare import breaks

ROOT = Path(__file__).resolve().parents[2]
RELEASES = ROOT / "tests/fixtures/released"
FIRST = RELEASES / "24a6dd6"
NAMES = sorted(path.name for path in RELEASES.iterdir())
CHANGELOG = (ROOT / "CHANGELOG.md").read_text()


def unnamed_breaks(release: Path, current: record.Surface, text: str) -> list[str]:
    return changelog.unnamed(breaks(record.load(release), current), changelog.since(text, release.name))


def refusals(release: Path, program: Path, text: str, scratch: Path) -> str:
    samples = changelog.upgraded_samples(release, text, scratch)
    assert samples
    return "".join(settings.refusal(program, sample) for sample in samples)


@pytest.mark.parametrize("release", NAMES)
def test_nothing_that_was_released_is_removed_or_narrowed_unless_the_changelog_names_it(release, program):
    found = unnamed_breaks(RELEASES / release, record.current(ROOT, program), CHANGELOG)
    lines = "".join(f"\n- Breaks: `{it}`" for it in found)
    assert not found, f"Mend each break, or put its line in CHANGELOG.md with the step that a user takes:{lines}"


@pytest.mark.parametrize("release", NAMES)
def test_a_released_configuration_is_accepted_after_the_changelogs_edits(release, program, tmp_path):
    assert refusals(RELEASES / release, program, CHANGELOG, tmp_path) == ""


# The rest shows that these two can fail, on copies of the first record.

SCHEMAS = "/openapi/components/schemas"
FINDING, KEY = f"{SCHEMAS}/Finding", f"{SCHEMAS}/ApiKey"
RESOLVE = "/openapi/paths/~1v1~1deliveries~1{id}~1resolve/post"
READ_TASK = "/openapi/paths/~1v1~1tasks~1{link}~1{orgId}~1{taskId}/get"
EVENT = "/events/task.attention/properties/data"
PARAMETERS = "/template/Parameters"
TEXT = {"type": "string"}


def remove(path):
    return lambda surface: jsonpatch.apply_patch(surface, [{"op": "remove", "path": path}])


def put(path, value):
    return lambda surface: jsonpatch.apply_patch(surface, [{"op": "add", "path": path, "value": value}])


def reword(part, old, new):
    def edit(surface):
        assert old in json.dumps(surface[part])
        return surface | {part: json.loads(json.dumps(surface[part]).replace(old, new))}

    return edit


def faults_after(edits):
    released = changed = record.load(FIRST)
    for edit in edits:
        changed = edit(changed)
    assert changed != released
    return breaks(released, changed)


NARROWED = {
    "POST /v1/deliveries/{id}/resolve: is gone": [remove(RESOLVE)],
    "has changed its operationId": [put(f"{RESOLVE}/operationId", "settle")],
    "header if-none-match: is gone": [remove(f"{READ_TASK}/parameters/3")],
    "header if-none-match: is now required": [put(f"{READ_TASK}/parameters/3/required", True)],
    "query why: is new, and required": [
        put(f"{RESOLVE}/parameters/-", {"name": "why", "in": "query", "required": True, "schema": TEXT})
    ],
    "304: is gone": [remove(f"{READ_TASK}/responses/304")],
    "200 > header etag: is gone": [remove(f"{READ_TASK}/responses/200/headers/ETag")],
    "application/json-patch+json: is gone": [reword("openapi", "application/json-patch+json", "text/plain")],
    "why: is new, and required": [put(f"{FINDING}/properties/why", TEXT), put(f"{FINDING}/required/-", "why")],
    "reference: is now required": [put(f"{FINDING}/required/-", "reference")],
    "reference: took null or string, and now takes string": [put(f"{FINDING}/properties/reference", TEXT)],
    "reference: has a stricter maxLength: 9": [put(f"{FINDING}/properties/reference/maxLength", 9)],
    "reference: now takes only a": [put(f"{FINDING}/properties/reference/enum", ["a"])],
    "query order: has dropped newest": [reword("openapi", '"newest"', '"latest"')],
    "name: is gone": [remove(f"{KEY}/properties/name")],
    "name: may now be missing": [put(f"{KEY}/required", ["access"])],
    "name: gave string, and now gives null or string": [put(f"{KEY}/properties/name/type", ["string", "null"])],
    "event task.attention: is gone": [remove("/events/task.attention")],
    "data > code: is gone": [remove(f"{EVENT}/properties/code")],
    "data > test: gave boolean, and now gives string": [put(f"{EVENT}/properties/test", TEXT)],
    "equitri tasks dismiss: is gone": [remove("/help/equitri tasks dismiss")],
    "--json: is gone": [reword("help", "--json ", "--raw ")],
    "--json: took no value, and now takes a value": [reword("help", "--json ", "--json <STYLE> ")],
    "--listen: has changed its default from 127.0.0.1:8080": [reword("help", ": 127.0.0.1:8080]", ": 0.0.0.0:80]")],
    "--url: has changed its env": [reword("help", "EQUITRI_URL", "URL")],
    "--data: is now required": [reword("help", "dev [OPTIONS]", "dev [OPTIONS] --data <DIR>")],
    "argument 2: has dropped skipped": [reword("help", "pending, skipped]", "pending]")],
    "argument 1: is now required": [reword("help", "  [FILE]", "  <FILE>")],
    "argument 1: is new, and required": [put("/help/equitri demo/-", "  <SCENE>  Which one")],
    "a subcommand: is now required": [reword("help", "[COMMAND]", "<COMMAND>")],
    "default links.*.loop_limit = 500: is gone": [reword("defaults", "loop_limit = 500", "loop_limit = 100")],
    "metric LoopLimits by Stack: is gone": [reword("metrics", "LoopLimits", "Loops")],
    "metric TargetHeld by Stack,Target: is gone": [reword("metrics", "Held by Stack,Target", "Held by Stack")],
    "parameter EventBus: is gone": [remove(f"{PARAMETERS}/EventBus")],
    "parameter Owner: is new, and required": [put(f"{PARAMETERS}/Owner", {"Type": "String"})],
    "parameter Architecture: has dropped arm64": [remove(f"{PARAMETERS}/Architecture/AllowedValues/1")],
    "has changed its default from 90 to 30": [put(f"{PARAMETERS}/LogRetentionDays/Default", 30)],
    "has a stricter MinValue: 10": [put(f"{PARAMETERS}/RequestsPerSecond/MinValue", 10)],
    "has a stricter AllowedPattern": [put(f"{PARAMETERS}/EventBus/AllowedPattern", "[a-z]*")],
    "output Url: is gone": [remove("/template/Outputs/Url")],
    "output Url: may now be missing": [put("/template/Outputs/Url/Condition", "HasBus")],
}

WIDENED = {
    "a route": [put("/openapi/paths/~1v1~1jobs", {"get": {"operationId": "jobs", "responses": {}}})],
    "an optional parameter": [put(f"{RESOLVE}/parameters/-", {"name": "why", "in": "query", "schema": TEXT})],
    "an optional object with a required field": [
        put(f"{FINDING}/properties/by", {"type": "object", "properties": {"name": TEXT}, "required": ["name"]})
    ],
    "a field in an answer": [put(f"{KEY}/properties/id", TEXT), put(f"{KEY}/required/-", "id")],
    "a schema under another name": [reword("openapi", 'Finding"', 'Resolution"')],
    "a header in another letter case": [reword("openapi", '"if-match"', '"If-Match"')],
    "a value": [put(f"{PARAMETERS}/Architecture/AllowedValues/-", "riscv")],
    "a lower minimum": [put(f"{PARAMETERS}/RequestsPerSecond/MinValue", 0)],
    "a parameter with a default": [put(f"{PARAMETERS}/Owner", {"Type": "String", "Default": ""})],
    "a flag": [put("/help/equitri demo/-", "      --slow  Pause after each step")],
    "a metric": [put("/metrics/-", "Jobs by Stack")],
}


@pytest.mark.parametrize("fault", NARROWED)
def test_a_narrowed_copy_fails(fault):
    found = faults_after(NARROWED[fault])
    assert any(fault in it for it in found), found


@pytest.mark.parametrize("addition", WIDENED)
def test_an_addition_passes(addition):
    assert faults_after(WIDENED[addition]) == []


def test_a_key_that_the_program_does_not_know_fails(program, tmp_path):
    sample = Path(shutil.copy(FIRST / "fewest-keys.toml", tmp_path))
    sample.write_text(sample.read_text() + 'withdrawn = "30d"\n')
    assert "retention.withdrawn" in settings.refusal(program, sample)


def test_a_release_is_told_which_keys_its_samples_lack(program):
    missing = set(settings.keys_without_sample(program, [FIRST / "fewest-keys.toml"]))
    assert {"links.*.rate_limit", "links.*.auth.oauth2.scope", "retention.records", "templates"} <= missing
    assert not {"links.*.url", "links.*.auth.oauth2", "bus.name"} & missing


# The changelog excuses what it names, and nothing else.

URL_IS_GONE = "template output Url: is gone"
NAMED = f"- Breaks: `{URL_IS_GONE}`"
RENAMED_KEY = '```diff\n [retention]\n-kept = "30d"\n+records = "30d"\n```'


def changelog_with(entry: str, under: str = "Unreleased") -> str:
    """The changelog of a project whose second release is the first record."""
    headings = ["# Changelog", "## Unreleased", "## later", f"## {FIRST.name}", "## earlier"]
    return "".join(f"{it}\n\n{entry if it.endswith(under) else ''}\n\n" for it in headings)


def without_output_url() -> record.Surface:
    return remove("/template/Outputs/Url")(record.load(FIRST))


def old_release(directory: Path, settings_of_retention: str) -> Path:
    """A record whose sample has settings that today's program refuses."""
    release = directory / "released" / FIRST.name
    release.mkdir(parents=True)
    (release / "sample.toml").write_text((FIRST / "fewest-keys.toml").read_text() + settings_of_retention)
    return release


@pytest.mark.parametrize("under", ["Unreleased", "later"])
def test_a_break_that_a_later_release_names_passes(under):
    assert unnamed_breaks(FIRST, without_output_url(), changelog_with(NAMED, under)) == []


@pytest.mark.parametrize("under", [FIRST.name, "earlier", "Changelog"])
def test_a_name_outside_the_later_releases_excuses_nothing(under):
    assert unnamed_breaks(FIRST, without_output_url(), changelog_with(NAMED, under)) == [URL_IS_GONE]


@pytest.mark.parametrize(
    "entry",
    [
        "",
        f"It is not true that the {URL_IS_GONE}, or `{URL_IS_GONE}`.",
        "- Breaks: `Url`",
        "- Breaks: `is gone`",
        "- Breaks: `template output Url`",
        "- Breaks: `template output Url: may now be missing`",
        f"- Breaks: `{URL_IS_GONE} for good`",
    ],
)
def test_only_the_whole_name_excuses_a_break(entry):
    assert unnamed_breaks(FIRST, without_output_url(), changelog_with(entry)) == [URL_IS_GONE]


def test_a_named_break_excuses_no_other():
    current = remove(f"{PARAMETERS}/EventBus")(without_output_url())
    assert unnamed_breaks(FIRST, current, changelog_with(NAMED)) == ["template parameter EventBus: is gone"]


def test_a_release_needs_its_heading():
    with pytest.raises(LookupError, match=f"## {FIRST.name}"):
        unnamed_breaks(FIRST, without_output_url(), f"## Unreleased\n\n{NAMED}\n")


@pytest.mark.parametrize("under", ["Unreleased", "later"])
def test_a_configuration_passes_with_the_edit_that_a_later_release_shows(under, program, tmp_path):
    release = old_release(tmp_path, 'kept = "30d"\n')
    assert refusals(release, program, changelog_with(RENAMED_KEY, under), tmp_path) == ""


@pytest.mark.parametrize(
    ("entry", "under"),
    [
        ("Rename `retention.kept` to `records`.", "Unreleased"),
        ("```diff\n-kept\n+records\n```", "Unreleased"),
        (RENAMED_KEY.replace("[retention]", "[bus]"), "Unreleased"),
        (RENAMED_KEY, FIRST.name),
        (RENAMED_KEY, "earlier"),
    ],
)
def test_a_configuration_fails_without_that_edit(entry, under, program, tmp_path):
    release = old_release(tmp_path, 'kept = "30d"\n')
    assert "retention.kept" in refusals(release, program, changelog_with(entry, under), tmp_path)


def test_an_edit_excuses_no_other_key(program, tmp_path):
    release = old_release(tmp_path, 'kept = "30d"\nwithdrawn = "30d"\n')
    assert "retention.withdrawn" in refusals(release, program, changelog_with(RENAMED_KEY), tmp_path)


def test_the_edits_of_several_releases_are_made_oldest_first():
    text = "## third\n```diff\n-b = 1\n+c = 1\n```\n## second\n```diff\n-a = 1\n+b = 1\n```\n## first\n"
    assert changelog.upgraded("a = 1\naa = 1\n", changelog.since(text, "first")) == "c = 1\naa = 1\n"


def test_an_edit_must_say_where_it_goes():
    with pytest.raises(ValueError, match="where it goes"):
        changelog.upgraded("a = 1\n", ["```diff\n+b = 1\n```"])
