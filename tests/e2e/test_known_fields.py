"""server/codec/decode/known_fields.c, held against the API server's own schema."""
import json

import pytest

from harness import objects
from harness.berth import run_berth

SPECS = {"Deployment": ("apps/v1", "io.k8s.api.apps.v1.DeploymentSpec"),
         "StatefulSet": ("apps/v1", "io.k8s.api.apps.v1.StatefulSetSpec"),
         "Job": ("batch/v1", "io.k8s.api.batch.v1.JobSpec")}
# Fields whose choices the schema does not list.
CHOICES = {("LabelSelectorRequirement", "operator"): ["In", "NotIn", "Exists", "DoesNotExist"],
           ("Container", "restartPolicy"): ["Always", "OnFailure", "Never"],
           ("ContainerRestartRule", "action"): ["Restart"]}
SCALARS = {"Quantity": "1", "IntOrString": 1, "Time": "2027-01-01T00:00:00Z", "FieldsV1": {},
           "integer": 1, "boolean": False, "string": "a"}
HOOK = {"helm.sh/hook": "pre-install"}
# Only the list of signals is longer, which Berth does not read.
VARIANTS = 8


def filled(schemas, schema, variant, owner="", field=""):
    """A value with every field that the schema allows, and the variant's choice for each enum."""
    schema = schema.get("allOf", [schema])[0]
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        owner = name.rpartition(".")[2]
        if owner in SCALARS:
            return SCALARS[owner]
        schema = schemas[name]
    choices = schema.get("enum") or CHOICES.get((owner, field))
    if choices:
        assert len(choices) <= VARIANTS or field == "stopSignal"
        return choices[variant % len(choices)]
    if schema["type"] == "array":
        return [filled(schemas, schema["items"], variant)]
    if "additionalProperties" in schema:
        return {"a": filled(schemas, schema["additionalProperties"], variant)}
    if schema["type"] == "object":
        return {key: filled(schemas, inner, variant, owner, key)
                for key, inner in schema["properties"].items()}
    return SCALARS[schema["type"]]


@pytest.fixture
def unknown_in(tmp_path):
    """What Berth says that it does not know of a workload, on a cluster of unknown version."""
    saved = tmp_path / "cluster.json"
    saved.write_text(json.dumps(objects.listing([objects.node(), objects.pod("tenant")])))

    def ask(workload):
        result = run_berth("check", "--snapshot", saved, "-f", "-", "-o", "json", stdin=json.dumps(workload))
        assert result.stdout, result.stderr
        [found] = json.loads(result.stdout)["workloads"]
        return [reason for reason in found["reasons"] if "does not know" in reason]

    return ask


@pytest.mark.parametrize("kind", SPECS)
def test_every_field_and_choice_of_the_schema_has_been_sorted(control_plane, unknown_in, kind):
    version, name = SPECS[kind]
    schemas = control_plane.api.request("GET", f"/openapi/v3/apis/{version}")["components"]["schemas"]
    for variant in range(VARIANTS):
        spec = filled(schemas, {"$ref": name}, variant)
        workload = objects.manifest(version, kind, "app", "shop", {}, HOOK, spec=spec)
        assert unknown_in(workload) == []

    pod = spec["template"]["spec"]
    pod["volumes"][0]["quantumDisk"] = {"name": "a"}
    pod["tolerations"][0]["operator"] = "Near"
    assert unknown_in(workload) == [
        'Berth does not know the value "Near" in spec.template.spec.tolerations[0].operator',
        "Berth does not know the field spec.template.spec.volumes[0].quantumDisk"]
