"""Each query of the Grafana dashboard finds data in what a real Berth exports, according to promtool."""
import json
import re

from harness import objects, shop
from harness.install import CHART
from harness.process import run
from harness.wait import until

DASHBOARD = json.loads((CHART / "dashboard" / "berth.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel["targets"]]


def scrape(server):
    lines = (line.rpartition(" ") for line in server.get("/metrics")[1].splitlines() if line[0] != "#")
    return {series: value for series, _, value in lines}


def has_numbers(target):
    """A promtool test: the query gives a number, and with each label that its legend shows."""
    query = target["expr"].replace("$__rate_interval", "4m")
    for label in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
        query = f'({query}) unless on ({label}) vector(0)'
    return {"expr": f"count(({query}) > -Inf) > bool 0", "eval_time": "2m",
            "exp_samples": [{"labels": "{}", "value": 1}]}


def test_every_query_finds_data(cluster, replicas, promtool, tmp_path):
    shop.deploy_api(cluster, free_millicores=65)
    cluster.create(objects.namespace("paced", annotations={"berth/staggerInterval": "1s"}))
    replicas.start(register=True, config={"expectedNodes": {"names": ["node-1"]}})
    server = replicas.leader()
    until(lambda: any(series.startswith("berth_rollouts") for series in scrape(server)), "the leader's pass")
    cluster.deploy(objects.deployment("web", objects.pod_spec("1m"), namespace="paced"))
    assert cluster.kubectl_apply(shop.api(2), check=False).returncode
    used = {name for target in TARGETS for name in re.findall(r"berth_\w+", target["expr"])}
    until(lambda: used <= {series.partition("{")[0] for series in scrape(server)}, f"the series {used}")

    def check(targets):
        (tmp_path / "tests.json").write_text(json.dumps({"tests": [{
            "interval": "1m", "promql_expr_test": list(map(has_numbers, targets)),
            "input_series": [{"series": series, "values": f"0 {value} {value}"}
                             for series, value in scrape(server).items()]}]}))
        return run(promtool, "test", "rules", tmp_path / "tests.json", check=False)

    result = check(TARGETS)
    assert result.returncode == 0, result.stdout + result.stderr
    assert check([{"expr": "sum by (mood) (berth_rollouts)", "legendFormat": "{{mood}}"}]).returncode
