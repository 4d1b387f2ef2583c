"""ask_prometheus.py EXPORTER METRICS_FOLDER RULES DASHBOARD

Has a real Prometheus scrape the folder through the node exporter, both on loopback. Prints, as JSON, the answer to
each of the dashboard's queries and the state of each alert.
"""

import contextlib
import json
import pathlib
import re
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen([*command, "--log.level=error"]) as process:
        try:
            yield
        finally:
            process.kill()


def main(exporter, metrics, rules, dashboard_file):
    exporter_address, address = free_address(), free_address()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path, **arguments):
        with direct.open(f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(arguments)}", timeout=10) as reply:
            return json.load(reply)["data"]

    def wait_until(condition):
        for _ in range(600):
            with contextlib.suppress(OSError):
                if condition():
                    return
            time.sleep(0.1)
        sys.exit("Prometheus never had the metrics")

    def answer(target):
        query = target["expr"].replace("$job_id", ".*")
        if target.get("instant"):
            return [float(each["value"][1]) for each in ask("query", query=query)["result"]]
        now = time.time()
        found = ask("query_range", query=query, start=now - 60, end=now, step=1)["result"]
        return [float(each["values"][-1][1]) for each in found]

    def alerts():
        return ask("rules")["groups"][0]["rules"]

    config = {
        "global": {"scrape_interval": "200ms", "evaluation_interval": "200ms"},
        "rule_files": [rules],
        "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [exporter_address]}]}],
    }
    pathlib.Path("prometheus.yml").write_text(json.dumps(config))
    dashboard = json.loads(pathlib.Path(dashboard_file).read_text())
    only_files = ["--collector.disable-defaults", "--collector.textfile", f"--collector.textfile.directory={metrics}"]
    with running(exporter, f"--web.listen-address={exporter_address}", *only_files), running(
        "prometheus", f"--web.listen-address={address}", "--config.file=prometheus.yml", "--storage.tsdb.path=data"
    ):
        wait_until(lambda: ask("query", query="collsight_running")["result"])
        for _ in range(2):
            before = alerts()[-1]["lastEvaluation"]
            wait_until(lambda before=before: alerts()[-1]["lastEvaluation"] != before)
        metric, label = re.findall(r"label_values\((\w+), (\w+)\)", dashboard["templating"]["list"][-1]["query"])[0]
        result = {
            "scrape_error": answer({"expr": "node_textfile_scrape_error", "instant": True}),
            "samples": answer({"expr": 'count({__name__=~"collsight_.+"})', "instant": True}),
            "choices": ask(f"label/{label}/values", **{"match[]": metric}),
            "panels": {panel["title"]: [answer(each) for each in panel["targets"]] for panel in dashboard["panels"]},
            "alerts": {rule["name"]: f"{rule['health']} {rule['state']}" for rule in alerts()},
        }
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
