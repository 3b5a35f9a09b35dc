"""The alerts, the dashboard and the manual, against a Prometheus that scrapes real operators."""

import json
import re
from urllib.error import HTTPError
from urllib.parse import urlencode

import anyio
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from controller.testing import eventually, free_port
from controller.testing.processes import LOOPBACK, ProcessGroup
from controller.tools import find_tool
from tests.observability.support import CHART_FILES, ROOT, fetch

RULES = CHART_FILES / "alerts.yaml"
ALERTS = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]
DASHBOARD = json.loads((CHART_FILES / "dashboard.json").read_text())
OPERATIONS, METRICS = ((ROOT / "docs" / f"{p}.md").read_text() for p in ("operations", "metrics"))
VARIABLES = {"$job": ".*leadline.*", "$namespace": ".*", "$__rate_interval": "1m"}

SELECTOR = re.compile(r"\w*\{[^}]*\}")
GROUPING = re.compile(r"\b(?:by|without|on|ignoring) \(([^)]*)\)")


class Prometheus:
    def __init__(self, port):
        self.port = port

    def api(self, path, **query):
        try:
            return json.loads(fetch(self.port, f"/api/v1/{path}?{urlencode(query)}"))["data"]
        except OSError as error:
            said = error.read().decode() if isinstance(error, HTTPError) else error
            raise AssertionError(f"{query}: {said}") from None

    def query(self, expression):
        for variable, value in VARIABLES.items():
            expression = expression.replace(variable, value)
        return [series["metric"] for series in self.api("query", query=expression)["result"]]

    def check(self, expression):
        """An empty answer is right for an alert, so each selector is asked by itself."""
        self.query(expression)
        rest = SELECTOR.sub("", GROUPING.sub("()", expression))
        bare = re.findall(r"(?<![\w$])[a-z]\w*\b(?! ?\()", rest)
        assert set(bare) <= {"bool", "offset", "unless", "and", "or"}, f"{bare} name no job"
        grouped = set(re.findall(r"\w+", " ".join(GROUPING.findall(expression))))
        for selector in SELECTOR.findall(expression):
            found = self.query(selector)
            assert found, f"no series matches {selector}"
            missing = {*grouped, *re.findall(r"(\w+)[=!]", selector)}.difference(*found)
            assert not missing, f"{selector} has no label {missing}"


@pytest.fixture(scope="module")
def prometheus(scene):
    def job(name, **pods):
        targets = [
            {
                "targets": [f"{LOOPBACK}:{operator.metrics_port}"],
                "labels": {"namespace": scene.namespaces["home"], "pod": pod},
            }
            for pod, operator in pods.items()
        ]
        return {"job_name": name, "honor_labels": True, "static_configs": targets}

    configuration = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(RULES)],
        "scrape_configs": [
            job("a/leadline", leader=scene.leader, standby=scene.standby),
            job("b/leadline", refused=scene.refused),
        ],
    }
    server = Prometheus(free_port())
    with ProcessGroup() as group:
        file = group.directory / "prometheus.yaml"
        file.write_text(yaml.safe_dump(configuration))
        command = [
            find_tool("prometheus"),
            f"--config.file={file}",
            f"--storage.tsdb.path={group.directory / 'data'}",
            f"--web.listen-address={LOOPBACK}:{server.port}",
        ]
        group.spawn("prometheus", command)
        scraped_twice = "count_over_time(leadline_event_loop_lag_seconds[1m]) > 1"
        anyio.run(eventually, lambda: len(server.query(scraped_twice)) == 3)
        yield server


def test_every_alert_reads_series_and_labels_that_exist(prometheus):
    for alert in ALERTS:
        prometheus.check(alert["expr"])
        # The chart replaces exactly this text.
        assert all('{job=~".*leadline.*"' in s for s in SELECTOR.findall(alert["expr"]))


def test_every_panel_has_data_with_the_labels_of_its_legend(prometheus):
    targets = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", ())]
    assert len(targets) > 20
    for target in targets:
        prometheus.check(target["expr"])
        assert all('{job=~"$job"' in s for s in SELECTOR.findall(target["expr"]))
        legend = set(re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")))
        anyio.run(eventually, lambda t=target: prometheus.query(t["expr"]))
        assert not legend.difference(*prometheus.query(target["expr"])), target


def test_the_pickers_offer_installations_and_tenants(prometheus, scene):
    offered = {}
    for variable in DASHBOARD["templating"]["list"]:
        if call := re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]):
            offered[variable["name"]] = {series[call[2]] for series in prometheus.query(call[1])}
    assert offered == {
        "job": {"a/leadline", "b/leadline"},
        "namespace": {*scene.namespaces.values(), "*"} - {scene.namespaces["home"]},
    }


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ('leadline_resourcez{job=~".+"} > 0', "no series matches"),
        ('leadline_resources{state="broken"}', "no series matches"),
        ('leadline_resources{tenant!="a"}', "has no label"),
        ('sum by (tenant) (leadline_resources{job=~".+"})', "has no label"),
        ("sum(rate(leadline_resourcez[1m]))", "name no job"),
        ('sum(leadline_resources{job=~".+"}', "parse error"),
    ],
)
def test_the_check_fails_for_a_wrong_query(prometheus, expression, complaint):
    with pytest.raises(AssertionError, match=complaint):
        prometheus.check(expression)


def test_the_manuals_first_query_gives_the_namespace_and_the_cause(prometheus, scene):
    query = re.search(r"```promql\n(.*?)```", OPERATIONS, re.DOTALL)[1]
    assert {(s["namespace"], s["state"], s["reason"]) for s in prometheus.query(query)} == {
        (scene.namespaces["waiting"], "reconciling", "RollingOut"),
        (scene.namespaces["stalled"], "stalled", "NeedsPerson"),
    }


def test_the_manuals_queries_have_answers(prometheus):
    for query in re.findall(r"```promql\n(.*?)```", OPERATIONS + METRICS, re.DOTALL):
        assert prometheus.query(query), query


async def test_only_the_alerts_that_should_are_raised(prometheus, scene):
    def check():
        raised = {(s["alertname"], s.get("namespace")) for s in prometheus.query("ALERTS")}
        assert raised == {
            ("LeadlineResourceStalled", scene.namespaces["stalled"]),
            ("LeadlineResourceNotReady", scene.namespaces["waiting"]),
            ("LeadlineNamespaceForbidden", scene.namespaces["forbidden"]),
            ("LeadlineNamespaceForbidden", "*"),
        }
        return True

    await eventually(check)


def test_a_standby_reports_no_tenant(prometheus):
    assert {series["pod"] for series in prometheus.query("leadline_resources")} == {"leader"}


def test_the_manual_lists_exactly_the_metrics_that_are_exported(scene):
    exported = {}
    for operator in (scene.leader, scene.refused):
        for family in text_string_to_metric_families(fetch(operator.metrics_port, "/metrics")):
            name = family.name + "_total" * (family.type == "counter")
            if not name.startswith("process_"):
                _, labels = exported.setdefault(name, (family.type, set()))
                labels.update(*(sample.labels.keys() - {"le"} for sample in family.samples))
    rows = re.findall(r"^\| `(\w+)` \| (\w+) \|([^|]*)\|", METRICS, re.MULTILINE)
    assert {name: (type, set(re.findall(r"`(\w+)`", ls))) for name, type, ls in rows} == exported


def test_every_alert_has_an_entry_in_the_manual_and_a_case_that_fires():
    cases = yaml.safe_load((ROOT / "tests" / "observability" / "alert_cases.yaml").read_text())
    checks = [check for case in cases["tests"] for check in case["alert_rule_test"]]
    names = {alert["alert"] for alert in ALERTS}
    assert set(re.findall(r"^### (Leadline\w+)$", OPERATIONS, re.MULTILINE)) == names
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == names
    assert {check["alertname"] for check in checks if not check.get("exp_alerts")} == names
