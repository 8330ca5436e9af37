//! The metrics, and the rules and the dashboard that read them.

use std::collections::BTreeSet;
use std::fs;

use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Daemon, Fault, Program, Scene, repository};

use crate::{REPLICA, STORE, configured, import};

/// The names of metrics in a text, with any histogram's ending cut.
fn series_in(text: &str) -> BTreeSet<String> {
    let words = text.split(|letter: char| !letter.is_ascii_lowercase() && letter != '_');
    words
        .filter_map(|word| word.strip_prefix("osmtide_"))
        .filter(|name| !name.is_empty())
        .map(|name| name.trim_end_matches("_bucket").to_owned())
        .collect()
}

#[test]
fn the_counters_agree_with_the_ledger_and_count_requests_that_were_retried() {
    let scene = Scene::new(6);
    scene.server.fail(&diff_path(103), 2, Fault::Status(500));
    scene.server.fail(&diff_path(104), 1, Fault::Empty);
    let daemon = Daemon::start(scene.osmtide("follow --retry-wait 1ms --listen 0").arg(REPLICA));
    daemon.wait_for("diffs_total", 6);
    let ledger = scene.osmtide("ledger --json").arg(REPLICA).succeeds().json_lines();
    for (action, field) in [("create", "created"), ("modify", "modified"), ("delete", "deleted")] {
        for kind in ["node", "way", "relation"] {
            let sum: f64 = ledger.iter().filter_map(|entry| entry[field][format!("{kind}s")].as_f64()).sum();
            assert_eq!(daemon.metric(&format!(r#"changes_total{{action="{action}",type="{kind}"}}"#)), Some(sum));
        }
    }
    assert!(daemon.metric(r#"changes_total{action="modify",type="node"}"#) > Some(0.0));
    assert_eq!(daemon.metric(r#"errors_total{kind="network"}"#), Some(2.0));
    assert_eq!(daemon.metric(r#"errors_total{kind="unreadable"}"#), Some(1.0));
    assert!(daemon.address.starts_with("127.0.0.1:"));
}

#[test]
fn promtool_accepts_the_metrics_and_they_hold_every_series_that_is_shipped_or_documented() {
    let scene = Scene::new(2);
    import(&scene, "");
    let daemon = Daemon::start(configured(&scene, STORE, "exec = 'true'\nbbox = '-180,-90,180,90'"));
    daemon.wait_for("sequence", 102);
    daemon.wait_for(r#"follower_lag_seconds{follower="exec"}"#, 0);
    daemon.until("the survey", || daemon.metric("expires_in_seconds").is_some());
    let metrics = daemon.get("/metrics").body;
    Program::new("promtool").args("check metrics").stdin(&metrics).succeeds();
    let [guide, rules, dashboard] = ["docs/reference/service.md", "deploy/alerts.yml", "deploy/grafana.json"]
        .map(|file| fs::read_to_string(repository().join(file)).unwrap());
    let served = series_in(&metrics);
    for name in series_in(&[guide.as_str(), &rules, &dashboard].concat()) {
        // The routing tests look for those of their follower.
        assert!(served.contains(&name) || name.starts_with("routing_"), "{name} is not served");
    }
    for line in metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")) {
        assert!(series_in(&guide).is_superset(&series_in(line)), "{line} is not documented");
    }
}

#[test]
fn promtool_accepts_the_rules_and_their_tests() {
    let promtool = |words| Program::new("promtool").args(words).within(repository().join("deploy")).succeeds();
    promtool("check rules --lint-fatal alerts.yml");
    promtool("test rules alerts.test.yml");
}

#[test]
fn every_query_of_the_dashboard_is_valid() {
    let dashboard = fs::read_to_string(repository().join("deploy/grafana.json")).unwrap();
    let dashboard: serde_json::Value = serde_json::from_str(&dashboard.replace("$__rate_interval", "5m")).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let rule = |(at, target): (_, &serde_json::Value)| serde_json::json!({ "record": format!("q{at}"), "expr": target["expr"] });
    let rules = serde_json::json!({ "groups": [{ "name": "dashboard", "rules": Vec::from_iter(targets.enumerate().map(rule)) }] });
    Program::new("promtool").args("check rules /dev/stdin").stdin(rules.to_string()).succeeds();
}

#[test]
fn the_runbook_has_every_alert_of_the_service_and_of_the_rules() {
    let [runbook, rules] = ["docs/reference/runbook.md", "deploy/alerts.yml"]
        .map(|file| fs::read_to_string(repository().join(file)).unwrap());
    let scene = Scene::new(0);
    let metrics = crate::follow(&scene, "").get("/metrics").body;
    let own = metrics.lines().filter_map(|line| line.strip_prefix("osmtide_alert{alert=\"")?.split('"').next());
    let names: Vec<_> = own.chain(rules.lines().filter_map(|line| line.trim().strip_prefix("- alert: "))).collect();
    assert!(names.contains(&"halted") && names.contains(&"OsmtideDown"));
    names.iter().for_each(|name| assert!(runbook.contains(&format!("`{name}`")), "{name}"));
}
