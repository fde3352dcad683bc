"""The deployment files against the product that they deploy."""

import re
import subprocess
from pathlib import Path

import yaml

from tests.live import check_ins, until
from tests.served import served
from wayfold.stream_app.cli import main
from wayfold.stream_app.settings import Connection

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def promtool(*arguments, text=None):
    result = subprocess.run(["promtool", *map(str, arguments)], input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


async def test_every_metric_that_is_named_exists_and_is_documented(tmp_path, trained_models):
    async with served(Connection(data_dir=str(tmp_path))) as server:
        await server.use(trained_models[0])
        await server.post(check_ins("ann", 5))
        await until(server.site.monitor.model_age_s)
        text = (await server.read("/metrics")).decode()
    promtool("check", "metrics", text=text)
    exposed = set(re.findall(r"^\w+", text, re.MULTILINE))
    for path in [DEPLOY / "prometheus/alerts.yml", DEPLOY / "grafana/wayfold.json"]:
        named = set(re.findall(r"\b(?:wayfold|process)_\w+", path.read_text()))
        assert len(named) > 10 and named <= exposed
    families = set(re.findall(r"^# TYPE (wayfold_\w+)(?<!_created) ", text, re.MULTILINE))
    assert set(re.findall(r"`(wayfold_\w+)`", (ROOT / "docs/operations.md").read_text())) == families


def test_prometheus_takes_the_configuration_the_rules_and_the_panels(tmp_path):
    promtool("check", "config", "--syntax-only", DEPLOY / "prometheus/prometheus.yml")
    promtool("test", "rules", Path(__file__).with_name("alerts.yml"))
    panels = yaml.safe_load((DEPLOY / "grafana/wayfold.json").read_text())["panels"]
    queries = [
        target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]
    ]
    rules = [{"record": f"query{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "panels.yml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "panels.yml")


def test_containers_use_real_commands_and_settings():
    variables = {option.envvar for name in ("worker", "serve") for option in main.commands[name].params}
    for path in [DEPLOY / "Dockerfile", DEPLOY / "compose.yaml", *(DEPLOY / "kubernetes").iterdir()]:
        assert set(re.findall(r"WAYFOLD_\w+", path.read_text())) <= variables
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"].values()
    for name, *flags in (service["command"] for service in services if "build" in service):
        main.commands[name].make_context(name, flags)
    assert all(port.startswith("127.0.0.1:") for service in services for port in service.get("ports", []))
